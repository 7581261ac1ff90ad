"""Seeded models in every format. Ten times the size gives about ten times the text, and ten times the states."""

import json
from random import Random

# A state, an input, an output and a target.
Arrow = tuple[int, str, str, int]
MESSAGES = ["hello", "auth", "key", "open", "read", "write", "ack", "ping", "rekey", "close"]

SHOP = """initial = "page0"
types.Item = ["book", "pen"]
variables = { tries = "0..2", member = "bool", basket = "list[2] of Item", due = "0..6" }
inputs = { next = {}, back = {}, login = { pin = "0..3" }, add = { item = "Item" }, pay = { amount = "1..3" } }
outputs = { page = { n = "int" }, denied = { left = "0..2" }, total = { sum = "0..6" }, refused = {} }
"""
# Each page of the shop has some of these: an input, a guard, an update and an output.
FORMS = [
    ("login", "pin == {a} && tries < 2", "member = true; tries = 0", "page({b})"),
    ("login", "pin != {a} || tries == 2", "if (tries < 2) tries++; member = false", "denied(2 - tries)"),
    ("add", "len(basket) < 2", "push(basket, item); due += member ? 1 : {a}", "total(due)"),
    ("pay", "amount <= due && (member || amount >= {a})", "due -= amount; if (due == 0) basket = []", "total(due)"),
]
REFINEMENTS = """[refine.pay]
final = "paid"
variables.amount = "0..3"
edge = [{ input = "coin", guard = "amount < 3", update = "amount++" }, { input = "enter", to = "paid" }]
[refine.total]
final = "shown"
variables.sum = "0..6"
edge = [{ guard = "sum > 0", update = "sum--", output = "blink" }, { guard = "sum == 0", to = "shown" }]
"""
QUEUE = """variables = { waiting = "list[6] of 0..3", busy = "optional 0..3" }
inputs = { submit = { job = "0..3" } }
outputs = { queued = {}, full = {}, done = { id = "0..3" } }
edge = [
    { input = "submit", guard = "len(waiting) < 6", update = "push(waiting, job)", output = "queued" },
    { input = "submit", guard = "else", output = "full" },
    { guard = "busy == null && len(waiting) > 0", update = "busy = waiting[0]; remove(waiting, 0)" },
    { guard = "busy != null", update = "emit done(busy); busy = null" },
]
"""


def edge(source: str, target: str, table: str = "edge", **keys: object) -> str:
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in {"from": source, "to": target, **keys}.items() if value]
    return f"[[{table}]]\n" + "".join(lines)


def shop(random: Random, pages: int, forms: int = 1) -> str:
    """A web shop's workflow, with small data, requirements and refusals."""
    text = SHOP
    for n in range(pages):
        here, after, home, a = f"page{n}", (n + 1) % pages, random.randint(0, n), random.randint(1, 3)
        text += edge(here, f"page{after}", input="next", output=f"page({after})")
        text += edge(here, f"page{home}", input="back", guard="due == 0 || tries == 2", output=f"page({home})")
        for k in range(n * forms, (n + 1) * forms):
            form = [part.format(a=a, b=n) for part in FORMS[k % len(FORMS)]]
            text += edge(here, here, input=form[0], guard=form[1], update=form[2], output=form[3], tags=[f"REQ-{k}"])
    return text + edge("*", "", input="*", guard="else", output="refused")


def refined(text: str) -> str:
    text = text.replace("inputs = { ", "inputs = { coin = {}, enter = {}, ")
    return text.replace("outputs = { ", "outputs = { blink = {}, ") + REFINEMENTS


def bank(random: Random, products: int) -> str:
    """Amounts that are too many to enumerate, so that the solver must choose them."""
    text = 'variables.balance = "0..1000000"\noutputs = { ok = { left = "int" }, no = {} }\n'
    text += "".join(f'inputs.{verb}{n}.cents = "0..500000"\n' for n in range(products) for verb in ("put", "take"))
    for n in range(products):
        least, fee, free = random.randint(100, 900), random.randint(5, 90), random.randint(10_000, 90_000)
        put = f"cents >= {least} && balance + cents <= 1000000"
        take = f"cents + {fee} <= balance && (cents < {free} || balance > {3 * free})"
        text += edge("", "", input=f"put{n}", guard=put, update="balance += cents", output="ok(balance)")
        text += edge("", "", input=f"take{n}", guard=take, update=f"balance -= cents + {fee}", output="ok(balance)")
    return text + edge("", "", input="*", guard="else", output="no")


def plant(stations: int, stock: int) -> str:
    """A production line whose stations hand parts on over channels."""
    text = f'variables.stock = "0..{stock}"\ninputs = {{ load = {{}}, ship = {{}} }}\noutputs.shipped = {{}}\n'
    text += f'channels.belt.index = "0..{stations}"\nprocess.Station.for.i = "0..{stations - 1}"\n'
    store, station = "process.Store.edge", "process.Station.edge"
    text += edge("", "", store, input="load", sync="belt[0]!")
    text += edge("", "", store, sync=f"belt[{stations}]?", guard=f"stock < {stock}", update="stock++")
    text += edge("", "", store, input="ship", guard="stock > 0", update="stock--", output="shipped")
    text += edge("", "", store, input="ship", guard=f"stock == {stock}", update="stock = 0", output="shipped")
    text += edge("main", "working", station, sync="belt[i]?") + edge("working", "done", station)
    return text + edge("done", "main", station, sync="belt[i + 1]!")


def device(random: Random, states: int) -> list[Arrow]:
    """A protocol as it is learned from a device: few messages lead on, and most are ignored or end the session."""
    arrows = []
    for state in range(states):
        onwards = [(state + 1) % states, random.randrange(states), min(2 * state + 1, states - 1)]
        answers = [(f"reply{random.randrange(12)}", target) for target in onwards]
        answers += random.choices([("ignored", state), ("alert", 0)], k=len(MESSAGES) - len(answers))
        random.shuffle(answers)
        arrows += [(state, message, *answer) for message, answer in zip(MESSAGES, answers)]
    return arrows


def timeouts(random: Random, arrows: list[Arrow]) -> dict[int, int]:
    """How long the device waits in some of its states before it ends the session."""
    return {state: random.choice([5, 30, 60]) for state in range(1, arrows[-1][0] + 1, 2)}


def dot(arrows: list[Arrow]) -> str:
    lines = [f's{a} -> s{b} [label="{message} / {reply}"];\n' for a, message, reply, b in arrows]
    return f"digraph g {{\n__start0 -> s0;\n{''.join(lines)}}}\n"


def aut(arrows: list[Arrow]) -> str:
    first = arrows[-1][0] + 1
    lines = [f'({a}, "{i}?", {n})\n({n}, "{o}!", {b})\n' for n, (a, i, o, b) in enumerate(arrows, first)]
    return f"des (0, {2 * len(arrows)}, {first + len(arrows)})\n" + "".join(lines)


def graphwalker(arrows: list[Arrow]) -> str:
    vertices = [{"id": f"s{n}", "name": f"v_Page{n}"} for n in range(arrows[-1][0] + 1)]
    scripts: dict[str, dict[str, object]] = {"reply0": {"actions": ["errors = 0;"]}}
    scripts["alert"] = {"guard": "errors < 3", "actions": ["errors++;"]}
    edges = [
        {"id": f"e{n}", "name": f"e_{i}", "sourceVertexId": f"s{a}", "targetVertexId": f"s{b}", **scripts.get(o, {})}
        for n, (a, i, o, b) in enumerate(arrows)
    ]
    model = {"name": "App", "startElementId": "s0", "actions": ["errors = 0;"], "vertices": vertices, "edges": edges}
    return json.dumps({"models": [model]}, indent=2)


def graphml(arrows: list[Arrow]) -> str:
    node = '<node id="{0}"><data key="d0"><y:ShapeNode><y:NodeLabel>{0}</y:NodeLabel></y:ShapeNode></data></node>\n'
    line = '<edge id="e{}" source="{}" target="{}"><data key="d1"><y:PolyLineEdge><y:EdgeLabel>e_{}</y:EdgeLabel>'
    line += "</y:PolyLineEdge></data></edge>\n"
    text = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml"><graph>'
    text += node.format("Start") + "".join(node.format(f"v_{n}") for n in range(arrows[-1][0] + 1))
    text += "".join(line.format(n, f"v_{a}", f"v_{b}", message) for n, (a, message, _, b) in enumerate(arrows))
    return text + line.format("", "Start", "v_0", "open") + "</graph></graphml>"


def timed(arrows: list[Arrow], waits: dict[int, int]) -> str:
    text = 'initial = "s0"\nvariables.idle = "clock"\n' + "".join(f"inputs.{name} = {{}}\n" for name in MESSAGES)
    text += "".join(f"outputs.{name} = {{}}\n" for name in sorted({"expired"} | {arrow[2] for arrow in arrows}))
    text += "".join(f'location.s{state}.invariant = "idle <= {wait}"\n' for state, wait in waits.items())
    for a, message, reply, b in arrows:
        guard = f"idle < {waits[a]}" if a in waits else ""
        text += edge(f"s{a}", f"s{b}", input=message, guard=guard, update="idle = 0", output=reply)
    return text + "".join(edge(f"s{a}", "s0", guard=f"idle >= {wait}", output="expired") for a, wait in waits.items())


def uppaal(random: Random, phases: int, is_xml: bool) -> str:
    """A controller that takes a machine through timed phases, beside an operator who may stop it."""
    ends = [random.randint(4, 40) for _ in range(phases)]
    moves = [(n, (n + 1) % phases, f"x >= {end // 2}", "step!", "x = 0") for n, end in enumerate(ends)]
    moves += [(n, random.randint(0, n), "y > 9 && stops < 3", "stop?", "x = 0, y = 0, stops++") for n in range(phases)]
    names = "chan stop; broadcast chan step; clock x, y; int[0, 3] stops;"
    rest = "process Operator() { clock z; state on; init on;\n"
    rest += "trans on -> on { guard z >= 3; sync stop!; assign z = 0; }; }\nsystem Control, Operator;"
    if not is_xml:
        states = ", ".join(f"p{n} {{ x <= {end} }}" for n, end in enumerate(ends))
        edges = ",\n".join("p{} -> p{} {{ guard {}; sync {}; assign {}; }}".format(*move) for move in moves)
        return f"{names}\nprocess Control() {{ state {states}; init p0; trans {edges}; }}\n{rest}"
    label = '<label kind="{}"><![CDATA[{}]]></label>'.format
    text = f"<nta><declaration>{names}</declaration><template><name>Control</name>"
    for n, end in enumerate(ends):
        text += f'<location id="p{n}"><name>p{n}</name>{label("invariant", f"x <= {end}")}</location>\n'
    text += '<init ref="p0"/>'
    for a, b, *parts in moves:
        labels = "".join(map(label, ["guard", "synchronisation", "assignment", "testcode"], [*parts, f"expect({b})"]))
        text += f'<transition><source ref="p{a}"/><target ref="p{b}"/>{labels}</transition>\n'
    queries = [f"<query><formula>E&lt;&gt; Control.p{n} and stops == 2</formula></query>" for n in range(0, phases, 4)]
    return f"{text}</template><system>{rest}</system><queries>{''.join(queries)}</queries></nta>"


def b_machine(random: Random, stages: int) -> str:
    """A document that users sign on its way through many stages."""
    operations = [
        f"r <-- sign{n}(u) = PRE u : USER & stage = {n} & u /: signed THEN signed := signed \\/ {{u}} ||\n"
        f"  IF card(signed) >= {random.randint(1, 2)} THEN r := TRUE || level(u) := 2 ELSE r := FALSE END END;\n"
        f"pass{n} = SELECT stage = {n} & signed /= {{}} THEN stage := {(n + 1) % stages} || signed := {{}} END"
        for n in range(stages)
    ]
    return f"""MACHINE Approval SETS USER = {{ann, bob, eve}} VARIABLES stage, signed, level
INVARIANT stage : 0..{stages} & signed <: USER & level : USER --> 1..2
INITIALISATION stage := 0 || signed := {{}} || level := USER * {{1}}
OPERATIONS {"; ".join(operations)} END"""


def lustre(random: Random, alarms: int) -> str:
    """Alarms that each watch one sensor for a threshold of their own, with a property each."""
    text = "node held(c: bool; n: int) returns (y: bool); var k: int;\n"
    text += "let k = if not c then 0 else 1 -> (if pre k < n then pre k + 1 else n); y = k >= n; tel\n"
    text += f"node main(heat: int; mute: bool) returns ({', '.join(f'a{n}' for n in range(alarms))}: bool); let\n"
    for n in range(alarms):
        limit = random.randint(50, 900)
        text += f"a{n} = held(heat > {limit}, {random.randint(2, 4)}) and not mute;\n"
        text += f'check "alarm {n}" a{n} => heat > {limit + n % 2};\n'
    return text + "tel\n"

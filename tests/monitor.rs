//! `monitor`.

mod common;
mod running;

use std::io::Write;
use std::process::{Child, Stdio};

use common::{Folder, Ran, TEA, TOO_CHEAP};
use running::*;

fn monitor(folder: &Folder, options: &str) -> Child {
    let mut command = folder.command(&format!("monitor efsm/drinks.toml --json {options}"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn a_failure_shows_before_the_input_ends_and_a_bad_line_spoils_one_test() {
    let folder = Folder::new();
    let mut monitor = monitor(&folder, "");
    write!(monitor.stdin.as_ref().unwrap(), "{TOO_CHEAP}").unwrap();
    await_remark(&mut monitor, "fail cheap");
    write!(monitor.stdin.take().unwrap(), "{{\"test\":\"torn\",\"inp\n{TEA}").unwrap();
    let ran = Ran::from(monitor.wait_with_output().unwrap()).exits(2).says(":3:");
    assert_eq!(ran.verdicts(), ["fail", "inconclusive", "pass"]);
}

#[cfg(unix)]
#[test]
fn a_file_is_followed_through_rotation_and_truncation() {
    let folder = Folder::with("log", TOO_CHEAP);
    let mut monitor = monitor(&folder, "--follow log");
    await_remark(&mut monitor, "fail cheap");
    std::fs::rename(folder.path("log"), folder.path("log.1")).unwrap();
    folder.write("log", TOO_CHEAP.replace("cheap", "rotated"));
    await_remark(&mut monitor, "fail rotated");
    folder.write("log", TOO_CHEAP.replace("cheap", "cut") + "{\"half");
    await_remark(&mut monitor, "fail cut");
    assert_eq!(terminate(monitor).exits(1).verdicts(), ["fail"; 3]);
}

#[cfg(unix)]
#[test]
fn each_client_has_its_own_tests() {
    let folder = Folder::new();
    let mut monitor = monitor(&folder, "--listen 0");
    let address = await_remark(&mut monitor, "listening on ");
    assert!(address.starts_with("127.0.0.1:"));
    let mut clients = [(); 3].map(|()| std::net::TcpStream::connect(&address).unwrap());
    for client in &mut clients {
        client.write_all(TOO_CHEAP.as_bytes()).unwrap();
        await_remark(&mut monitor, "fail ");
    }
    assert_eq!(terminate(monitor).exits(1).verdicts(), ["fail"; 3]);
}

#[cfg(unix)]
#[test]
fn a_monitor_outlives_a_hangup_under_nohup_and_a_doubled_signal() {
    use rustix::process::{Pid, Signal, kill_process};
    let folder = Folder::with("log", TOO_CHEAP);
    let mut command = std::process::Command::new("nohup");
    command.args([env!("CARGO_BIN_EXE_obscov"), "monitor", "efsm/drinks.toml", "--json", "--follow", "log"]);
    let mut monitor =
        command.current_dir(folder.path(".")).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    await_remark(&mut monitor, "fail cheap");
    kill_process(Pid::from_child(&monitor), Signal::HUP).unwrap();
    // Long enough for a monitor that heeded the signal to have ended.
    std::thread::sleep(std::time::Duration::from_millis(500));
    assert_eq!(monitor.try_wait().unwrap(), None);
    kill_process(Pid::from_child(&monitor), Signal::TERM).unwrap();
    assert_eq!(terminate(monitor).exits(1).verdicts(), ["fail"]);
}

#[cfg(unix)]
#[test]
fn a_monitor_that_is_stopped_with_a_backlog_does_not_pass() {
    let folder = Folder::new();
    let mut monitor = monitor(&folder, "--listen 0");
    let mut client = std::net::TcpStream::connect(await_remark(&mut monitor, "listening on ")).unwrap();
    let sale = "{\"input\":\"money\",\"args\":{\"amount\":1},\"output\":\"more_money\",\"end\":true}\n";
    let flood = ("{\"test\":\"endless\",\"quiet\":true}\n".repeat(10_000) + "{\"end\":true}\n" + sale).into_bytes();
    client.write_all(&flood).unwrap();
    std::thread::spawn(move || while client.write_all(&flood).is_ok() {});
    let result = terminate(monitor).exits(2).json();
    assert!(result["errors"][0].as_str().unwrap().contains("before it had read all"), "{}", result["errors"]);
}

#[cfg(unix)]
#[test]
fn a_last_line_without_its_end_is_read_or_reported() {
    let watch = |name: &str, log: String| {
        let folder = Folder::with(name, log);
        let mut monitor = monitor(&folder, &format!("--follow {name}"));
        await_remark(&mut monitor, "fail ");
        terminate(monitor)
    };
    assert_eq!(watch("log", format!(r#"{TOO_CHEAP}{{"test":"b","output":"prompt"}}"#)).verdicts(), ["fail"; 2]);
    watch("log.csv", "test,output\na,prompt\nb,pro".to_owned()).exits(2).says("may be half written");
}

#[cfg(unix)]
#[test]
fn a_quotation_that_swallows_the_last_rows_is_in_every_report() {
    let folder = Folder::with("log.csv", "test,output\na,prompt\n\"b,prompt\nc,prompt\n");
    let mut monitor = monitor(&folder, "--follow log.csv --junit r.xml");
    await_remark(&mut monitor, "fail a");
    let ran = terminate(monitor).exits(2);
    let result = ran.json();
    assert!(folder.read("r.xml").contains("<error"));
    folder.write("r.json", &ran.stdout).run("merge r.json r.json").exits(2).says(result["errors"][0].as_str().unwrap());
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_ordering_of_many_busy_ports_with_a_report() {
    let model = r#"
variables.next = "0..4"
inputs.ask = { c = "0..15" }
outputs.ticket = { c = "0..15", n = "0..4" }
edge = [{ input = "ask", update = "next = (next + 1) % 5", output = "ticket(c, next)" }]"#;
    let round = |test: usize| {
        let asks = (0..16).map(move |c| format!("t{test},{c},ask,,{c},\n"));
        asks.chain((0..16).rev().map(move |c| format!("t{test},{c},,ticket,{c},{}\n", (c + 1) % 5)))
    };
    let folder =
        Folder::with_files(&[("m.toml", model), ("log.csv", "test,port,input,output,c,n\nfirst,,,ticket,0,0\n")]);
    let mut command = folder.command("monitor m.toml --json --follow log.csv");
    let mut monitor = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    await_remark(&mut monitor, "fail first");
    let mut log = std::fs::File::options().append(true).open(folder.path("log.csv")).unwrap();
    log.write_all((0..5000).flat_map(round).collect::<String>().as_bytes()).unwrap();
    // A monitor that does not heed the signal is ended with no report, and with another status.
    let result = terminate(monitor).exits(2).json();
    assert!(result["errors"][0].as_str().unwrap().contains("before it had read all"), "{}", result["errors"]);
}

/// Waits until the page has `part`. Whenever it is there, it is whole.
fn await_page(folder: &Folder, part: &str) -> String {
    let pages = std::iter::repeat_with(|| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        std::fs::read_to_string(folder.path("page.html"))
    });
    let mut whole = pages.take(12_000).flatten().inspect(|page| assert!(page.ends_with("</html>\n")));
    whole.find(|page| page.contains(part)).expect("the page is refreshed")
}

fn reloads(page: &str) -> [bool; 2] {
    ["location.reload", "http-equiv=\"refresh\""].map(|means| page.contains(means))
}

#[test]
fn the_page_follows_a_source_that_has_fallen_idle_and_reloads_until_the_end() {
    let folder = Folder::new();
    let monitor = monitor(&folder, "--html page.html");
    await_page(&folder, "0 passed");
    write!(monitor.stdin.as_ref().unwrap(), "{TEA}{TOO_CHEAP}").unwrap();
    let page = await_page(&folder, "1 failed");
    assert!(page.contains("0 passed") && page.contains("1 still open") && page.contains("credit &gt;= PRICE"));
    let items = &common::page_data(&page)["items"];
    assert_eq!((&items["names"][4], &items["statuses"][4]), (&"edge(serve)".into(), &0.into()));
    assert_eq!(reloads(&page), [true; 2]);

    Ran::from(monitor.wait_with_output().unwrap()).exits(1);
    let page = folder.read("page.html");
    assert!(page.contains("1 passed") && !page.contains("still open"));
    assert_eq!(reloads(&page), [false; 2]);
}

#[test]
fn the_page_of_a_monitor_that_ends_with_no_report_says_why_and_stops_reloading() {
    let folder = Folder::new();
    let monitor = monitor(&folder, "--html page.html");
    await_page(&folder, "The monitor is running");
    Ran::from(monitor.wait_with_output().unwrap()).exits(2);
    let page = folder.read("page.html");
    assert!(page.contains("no test was seen"));
    assert_eq!(reloads(&page), [false; 2]);
}

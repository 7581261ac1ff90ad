<?xml version="1.0" encoding="utf-8"?>
<nta>
	<declaration>chan start, cancel;
broadcast chan whistle;</declaration>
	<template>
		<name>Kettle</name>
		<declaration>clock heating;
int[0,2] boils;</declaration>
		<location id="id0" x="0" y="0">
			<name>Cold</name>
			<label kind="testcodeEnter">    assert kettle.boils == $(Kettle.boils)</label>
		</location>
		<location id="id1" x="240" y="0">
			<name>Hot</name>
			<label kind="invariant">heating &lt;= 40</label>
		</location>
		<location id="id2" x="240" y="160">
			<name>Dry</name>
		</location>
		<init ref="id0"/>
		<transition>
			<source ref="id0"/>
			<target ref="id1"/>
			<label kind="synchronisation">start?</label>
			<label kind="assignment">heating = 0</label>
			<label kind="testcode">    kettle.start()</label>
		</transition>
		<transition>
			<source ref="id1"/>
			<target ref="id0"/>
			<label kind="guard">heating &gt;= 30</label>
			<label kind="synchronisation">whistle!</label>
			<label kind="assignment">boils = (boils + 1) &lt;? 2</label>
		</transition>
		<transition>
			<source ref="id1"/>
			<target ref="id0"/>
			<label kind="synchronisation">cancel?</label>
			<label kind="testcode">    kettle.cancel()</label>
		</transition>
		<transition>
			<source ref="id1"/>
			<target ref="id2"/>
			<label kind="guard">heating &gt; 60</label>
		</transition>
	</template>
	<template>
		<name>Cook</name>
		<location id="id3" x="0" y="0">
			<name>Away</name>
		</location>
		<location id="id4" x="240" y="0">
			<name>Waiting</name>
		</location>
		<init ref="id3"/>
		<transition>
			<source ref="id3"/>
			<target ref="id4"/>
			<label kind="synchronisation">start!</label>
		</transition>
		<transition>
			<source ref="id4"/>
			<target ref="id3"/>
			<label kind="synchronisation">whistle?</label>
		</transition>
		<transition>
			<source ref="id4"/>
			<target ref="id3"/>
			<label kind="synchronisation">cancel!</label>
		</transition>
	</template>
	<system>/** TEST_PREFIX
def test_kettle(kettle):
*/
/** TEST_DELAY
    kettle.wait($(D))
*/
system Kettle, Cook;</system>
	<queries>
		<query><formula>E&lt;&gt; Kettle.boils == 2</formula></query>
		<query><formula>E&lt;&gt; Kettle.Dry</formula></query>
		<query><formula>E&lt;&gt; Kettle.heating &gt; 35</formula></query>
		<query><formula>E&lt;&gt; deadlock</formula></query>
	</queries>
</nta>

<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="obscov" tests="{{ cases | length }}" failures="{{ failures }}" errors="{{ errors }}">
  <testsuite name="{{ model }}" tests="{{ cases | length }}" failures="{{ failures }}" errors="{{ errors }}">
    <properties>
{% for criterion in criteria %}
      <property name="coverage.{{ criterion.name }}" value="{{ criterion.percent }}"/>
{% endfor %}
    </properties>
{% for case in cases %}
{% if case.verdict == "fail" %}
    <testcase name="{{ case.name }}" classname="{{ model }}">
      <failure type="fail" message="{{ case.reason }}">{{ case.details }}</failure>
    </testcase>
{% elif case.retried %}
    <testcase name="{{ case.name }}" classname="{{ model }}">
      <skipped message="retried: {{ case.reason }}"/>
    </testcase>
{% elif case.verdict == "inconclusive" %}
    <testcase name="{{ case.name }}" classname="{{ model }}">
      <error type="inconclusive" message="{{ case.reason }}">{{ case.details }}</error>
    </testcase>
{% else %}
    <testcase name="{{ case.name }}" classname="{{ model }}"/>
{% endif %}
{% endfor %}
  </testsuite>
</testsuites>

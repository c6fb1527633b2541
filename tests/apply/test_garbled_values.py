"""What a task would otherwise pass on with another meaning."""


def test_an_output_that_is_not_utf8_is_refused(box):
    box.tasks("- {name: t, command: {run: [printf, 'caf\\351']}}", "{o: {output: {task: t}}}")
    (step,) = box.apply()["steps"]
    assert step["state"] == "failed" and "not UTF-8" in str(step)
    assert box.get("app.o") == {"pending": "app.t"}


def test_an_unquoted_switch_in_each_is_refused(box):
    (fault,) = box.tasks("- {name: t, each: [{tls: off}], command: {run: [echo, '{{ item.tls }}']}}").faults()
    assert "could be a boolean or text" in fault

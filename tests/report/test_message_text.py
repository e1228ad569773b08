from partita.report.text import message_text


def test_nested_messages_read_as_the_outer_one_does():
    fields = {"ballot": {"round": 1, "node": 0}, "log": [{"term": 2}], "votes": {"3": True}}
    assert message_text("Promise", fields) == (
        'Promise{ballot: {round: 1, node: 0}, log: [{term: 2}], votes: {"3": true}}'
    )


def test_a_wide_message_loses_its_default_fields_before_any_other():
    fields = {"old": {"round": 0, "node": 0}, "ok": False, "clock": [0, 1], "value": "a1"}
    assert message_text("Promise", fields, 40) == 'Promise{clock: [0, 1], value: "a1"}'

from partita.model.choices import Choices, Pace, Schedule, renamed_tape


def draws(choices, name):
    stream = choices.stream(name, paced=True)
    return [stream.below(1000) for _ in range(100)]


def test_a_stream_does_not_depend_on_the_others():
    alone, shared = Choices(Schedule(7)), Choices(Schedule(7))
    assert draws(shared, "other") != draws(shared, "mine") == draws(alone, "mine")


def test_the_tape_replays_what_any_pace_chose():
    first = Choices(Schedule(7, Pace(usual_us=10, held=0.1)))
    made = draws(first, "delay")
    assert 75 < sum(value < 10 for value in made) < 100
    assert draws(Choices(Schedule(tape=first.tape())), "delay") == made


def test_a_short_or_wild_tape_gives_legal_choices():
    assert draws(Choices(Schedule(tape={"s": [5000, -1, 3]})), "s")[:5] == [999, 0, 3, 0, 0]


def test_only_the_nodes_of_a_stream_are_renamed():
    choices = Choices(Schedule(3))
    for stream in (("link {}>{}", 1, 2), ("client {}", 3), ("reader 1",), ("reader 7",)):
        choices.stream(*stream).below(10**6)
    tape = choices.tape()
    replayed = Choices(Schedule(tape=renamed_tape(tape, {1: 5, 2: 1})))
    assert [replayed.stream("link {}>{}", 5, 1).below(10**6)] == tape["link {1}>{2}"]
    assert [replayed.stream("reader 1").below(10**6)] == tape["reader 1"]
    assert [replayed.stream("reader 7").below(10**6)] == tape["reader 7"]
    assert replayed.stream("client {}", 3).below(10**6) == 0


def test_a_tape_of_the_first_release_names_nodes_without_braces():
    choices = Choices(Schedule(tape={"delay 1>2": [7]}))
    assert choices.stream("delay {}>{}", 1, 2).below(10) == 7

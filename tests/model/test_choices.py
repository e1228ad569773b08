from partita.model.choices import Choices, Pace, Schedule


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

from typing import get_args

from partita.cluster import commands
from partita.model.codec import from_json, to_json
from partita.model.faults import Fault


def test_the_hub_can_decode_every_kind_of_command():
    assert set(get_args(commands.AnyCommand)) == set(commands.Command.__subclasses__())
    command = commands.InjectOwnedFault("chaos", Fault("partition", groups=((1,), (2, 3))))
    assert from_json(commands.AnyCommand, to_json(command)) == command


def test_a_reply_has_the_type_that_its_command_declares():
    command = commands.GetAddresses()
    assert command.decode_reply(command.encode_reply({1: "a:1"})) == {1: "a:1"}

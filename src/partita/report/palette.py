"""The colours that diagrams and charts share."""

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#9a4fa8", "#b8860b", "#3aa5d8", "#c2508a", "#5b6b7b")
"""After Okabe and Ito, so that they stay apart for the colour-blind. Darkened for thin lines."""
INK, FAINT = "#1f2933", "#7b8794"


def colours_of(types: list[str]) -> list[str]:
    """Gives each type of message a colour. A program's `Ping reply` shares that of `Ping`."""
    rpcs = [name.removesuffix(" reply") for name in types]
    order = {rpc: index for index, rpc in enumerate(dict.fromkeys(rpcs))}
    return [COLOURS[order[rpc] % len(COLOURS)] for rpc in rpcs]

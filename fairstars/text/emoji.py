"""Read emoji and emoticons as a few moods, so that a rare one means what a common one does."""

import numpy as np

from fairstars.text.compiled import step

# A mood's number is its byte in a cleaned text. Tears and laughter go with praise and with blame.
DELIGHT, PLEASURE, LAUGHTER, DOUBT, TEARS, SADNESS, ANGER = range(1, 8)
MOODS = 7

_EMOJI = {
    DELIGHT: "😍🥰🤩😘😻❤♥♡❣💕💖💗💘💙💚💛💜💓💞💝🧡🤍🖤🩷🩵🫶💯🏆🥇🥳🎉🎊🙌👏🤤😋🌟✨🔥🤌😚😙🐐💎",
    PLEASURE: "👍👌😀😃😄😁😊☺☻🙂😉😎🤗😇😌😺😸✅✔☑💪🤙✌🤘🙏🤝🌹🌸💐🥂🍻🔝💫🤠",
    LAUGHTER: "😂🤣😆😅😜😝😛🤪😹",
    DOUBT: "😐😑😶🤔🤨🤷😕🫤😬🙃🥱😴💤🧐😳😯😮",
    TEARS: "😭🥺🥲🥹😱💀😩🤯",
    SADNESS: "😞😔😟🙁☹😢😥😓😣😖😫😰😨😧😦😪😿💔🤦🙄😒😵🥴😷🤒🤕🥶⚠📉🐌🐢🙈",
    ANGER: "😡😠🤬👿😤😾💢👎🖕🤮🤢💩🗑🚮❌✖❎🚫⛔🛑🙅🤡🚩🤥🪳🐀",
}
_MOUTHS = {")]DPp": PLEASURE, "/\\|": DOUBT, "([": SADNESS}
_END = 0x1FB00  # of the blocks that hold emoji


def _table(size: int, characters: dict[str, int]) -> np.ndarray:
    table = np.zeros(size, np.uint8)
    for listed, mood in characters.items():
        table[list(map(ord, listed))] = mood
    return table


_MOOD_OF_CODE = _table(_END, {listed: mood for mood, listed in _EMOJI.items()})
_MOOD_OF_MOUTH = _table(256, _MOUTHS)


@step
def mood_of(code: int) -> int:
    """The mood of a character, or 0."""
    return _MOOD_OF_CODE[code] if code < _END else 0


@step
def read_emoticon(first: int, raw: np.ndarray, at: int) -> tuple[int, int]:
    """`first` came before `at`. If it starts an emoticon, give its mood and end, else the same."""
    end, mood = at, 0
    if first == ord("<") and end < len(raw) and raw[end] == ord("3"):
        mood = DELIGHT
    elif first == ord(":") or first == ord(";") or first == ord("="):
        end += end < len(raw) and (raw[end] == ord("-") or raw[end] == ord("'"))
        mood = _MOOD_OF_MOUTH[raw[end]] if end < len(raw) else 0
    if mood == 0:
        return first, at
    mouth = raw[end]
    while end < len(raw) and raw[end] == mouth:
        end += 1
    # Neither "http://x", "Cons:Dull" nor "<30 minutes" has one.
    follows = raw[end] if end < len(raw) else 0
    is_text = ord("a") <= follows | 0x20 <= ord("z") or ord("0") <= follows <= ord("9")
    return (first, at) if is_text else (mood, end)

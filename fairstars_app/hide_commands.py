"""The shell command that makes a suggested decision."""

import shlex

from fairstars.moderation import Decision


def hide_command(decision: Decision) -> str:
    """Safe to paste into a shell, whatever an id holds."""
    id = decision.review_id or decision.user_id or decision.business_id or ""
    if "\0" in id:  # A shell would cut the id short there, and so name someone else.
        return f"# No shell can pass this {decision.kind} id: use Client.hide"
    days = f" --from {decision.first_day} --to {decision.last_day}" if decision.window else ""
    return f"fairstars hide --{decision.kind} {_quoted(id)}{days}"


def _quoted(text: str) -> str:
    if text.isprintable():
        return shlex.quote(text)
    # Plain quotes would hand control characters to the terminal. Octal escapes have a fixed length.
    plain = (chr(b) if bytes([b]).isalnum() else f"\\{b:03o}" for b in text.encode())
    return f"$'{''.join(plain)}'"

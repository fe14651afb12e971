"""Reading a saved record without reportgen."""

from pypdf import PdfReader


def stored_json(source):
    if source.suffix == ".pdf":
        return PdfReader(source).attachments["record.json"][0]
    return (source / "record.json").read_bytes()


def holds(whole, part):
    """Whether everything in `part` is in `whole`, which may have gained fields."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part

"""What must be equal for a result from another build, or another machine, to count as ours."""

import hashlib
from pathlib import Path

from reportgen.versions import MODEL_PACKAGES, versions_of


def hash_source(package: Path) -> str:
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("*.py")):
        if (package / name).is_file():  # an editor's lock is a link to nowhere
            # A checkout on Windows is the same code with other line ends.
            code = (package / name).read_bytes().replace(b"\r\n", b"\n")
            digest.update(name.encode() + b"\0" + code + b"\0")
    return digest.hexdigest()[:16]


# Taken at import: files that change later are not the code that this process runs.
SOURCE_HASH = hash_source(Path(__file__).parents[1])


def environment() -> dict[str, str]:
    return {**versions_of(MODEL_PACKAGES), "reportgen source": SOURCE_HASH}

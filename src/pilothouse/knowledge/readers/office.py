"""What Word, PowerPoint and Excel files share: each is a zip archive."""

from io import BytesIO
from zipfile import ZipFile

from pilothouse.knowledge.readers.parsed import Limits, Unreadable

COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")


def checked_archive(data: bytes, limits: Limits) -> BytesIO:
    """`data` as a file, once it is known to unpack within the limit. No member is read past its declared size."""
    if data.startswith(COMPOUND_FILE):
        raise Unreadable("it has a password, or is in the format of Office 2003. Save it again without either.")
    with ZipFile(BytesIO(data)) as archive:
        limits.check("unpacked_bytes", sum(member.file_size for member in archive.infolist()))
    return BytesIO(data)

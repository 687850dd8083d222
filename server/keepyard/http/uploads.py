"""Reads a request whose body is one file."""

from io import BytesIO

from keepyard.errors import Invalid
from keepyard.http.requests import AnyRequest
from keepyard.operations.documents.attachments import check_upload_size
from keepyard.settings import Settings


async def uploaded_bytes(request: AnyRequest, settings: Settings) -> bytes:
    """Refused as soon as it is known to be too large."""
    if request.content_type[0] == "multipart/form-data":
        raise Invalid("The body is a form.", "Send the file's own bytes, as `curl -T FILE` does.")
    declared, body = request.headers.get("content-length", ""), BytesIO()
    check_upload_size(settings, int(declared) if declared.isdecimal() else 0)
    async for chunk in request.stream():
        body.write(chunk)
        check_upload_size(settings, body.tell())
    return body.getvalue()

"""The GCS emulator, made to refuse an upload whose `ifGenerationMatch` is wrong, as Google does.

Only the bucket `strict` is changed. The argument is the port.
"""

import logging
import sys
from http import HTTPStatus

from gcp_storage_emulator import server
from gcp_storage_emulator.exceptions import NotFound
from gcp_storage_emulator.handlers import objects


def insert(request, response, storage):
    is_conditional = "ifGenerationMatch" in request.query and "upload_id" not in request.query
    if is_conditional and request.params["bucket_name"] == "strict":
        try:
            name = request.data.get("meta", request.data)["name"]
            generation = storage.get_file_obj("strict", name)["generation"]
        except NotFound:
            generation = "0"
        if [generation] != request.query["ifGenerationMatch"]:
            response.status = HTTPStatus.PRECONDITION_FAILED
            return response.json({"error": {"code": 412, "message": "Precondition Failed"}})
    return objects.insert(request, response, storage)


if __name__ == "__main__":
    logging.disable(logging.ERROR)
    for _, handlers in server.HANDLERS:
        handlers.update({method: insert for method, it in handlers.items() if it is objects.insert})
    server.create_server("127.0.0.1", int(sys.argv[1]), in_memory=True).run()

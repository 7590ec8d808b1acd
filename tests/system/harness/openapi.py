"""Holds real replies against the OpenAPI document."""

import re

import jsonschema

from .web import Web


def closed(schema):
    """The document leaves room for later fields. Today's replies may have none that it lacks."""
    if not isinstance(schema, dict):
        return schema
    copy = {key: closed(value) for key, value in schema.items()}
    return copy | {"additionalProperties": False} if "properties" in copy else copy


class CheckedWeb(Web):
    """Each reply of a route must be as the node's own document says."""

    def __init__(self, server):
        super().__init__(server)
        self.document = Web(server)("GET /v1/openapi.json")

    def ask(self, request, body=None, headers=None):
        reply = super().ask(request, body, headers)
        if operation := self._operation(*request.partition("?")[0].split(" ")):
            described = (self.document["components"]["responses"]["Problem"] if reply.status >= 400
                         else operation["responses"][str(reply.status)])
            if reply.status != 204:
                self.check(reply.json, described["content"][reply.headers["Content-Type"]])
        return reply

    def check(self, value, media):
        schema = closed(media["schema"] | {"components": self.document["components"]})
        jsonschema.Draft202012Validator(schema).validate(value)

    def _operation(self, method, path):
        for template, operations in self.document["paths"].items():
            if re.fullmatch(re.sub(r"{\w+}", "[^/]*", template), path):
                if found := operations.get(method.lower()):
                    return found
        return None

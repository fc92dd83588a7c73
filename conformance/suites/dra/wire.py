"""Our .proto files, compiled when first used. Each has a pool of its own, since v1alpha3 and v1alpha4 share names."""

import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

PROTOS = Path(__file__).with_name("protos")


@dataclass(frozen=True)
class Method:
    name: str
    path: str
    """/package.Service/Method"""
    request: Any
    reply: Any
    streams: bool


@cache
def methods(proto: str) -> dict[str, Method]:
    """Those of the one service in protos/PROTO.proto, by name."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
    from grpc_tools import protoc

    with tempfile.NamedTemporaryFile() as compiled:
        flags = [f"--proto_path={PROTOS}", "--include_imports", f"--descriptor_set_out={compiled.name}"]
        if protoc.main(["protoc", *flags, f"{proto}.proto"]):
            raise RuntimeError(f"{proto}.proto does not compile")
        files = descriptor_pb2.FileDescriptorSet.FromString(compiled.read()).file
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    [service] = pool.FindFileByName(f"{proto}.proto").services_by_name.values()
    return {
        each.name: Method(
            each.name,
            f"/{service.full_name}/{each.name}",
            message_factory.GetMessageClass(each.input_type),
            message_factory.GetMessageClass(each.output_type),
            each.server_streaming,
        )
        for each in service.methods
    }

from contextlib import suppress

import psutil

WHERE = """
import os, ray
from dllm.files import home
from dllm.runtime.cluster import ray_cluster

with ray_cluster():
    print(ray.get_runtime_context().get_node_id(), home())
    print(*ray.get(ray.remote(lambda: (ray.get_runtime_context().get_node_id(), home(), os.getcwd())).remote()))
"""


def addresses(*processes):
    found = set()
    for member in [member for process in processes for member in (process, *process.children(recursive=True))]:
        with suppress(psutil.NoSuchProcess):
            found |= {end.ip for link in member.net_connections() for end in (link.laddr, link.raddr) if end}
    return {address.removeprefix("::ffff:") for address in found}


def test_the_s3_server_stays_on_loopback(s3_server):
    assert addresses(s3_server.process) == {"127.0.0.1"}


def test_nodes_stay_on_loopback_and_have_their_own_folders(several_nodes):
    head, node = several_nodes.nodes[0], several_nodes.add()
    driver, task = (line.split() for line in several_nodes.run(WHERE).splitlines())
    assert driver == [head.id, str(head.folder / "dllm")]
    assert task == [node.id, str(node.folder / "dllm"), str(node.folder)]
    assert addresses(head.process, node.process) == {"127.0.0.1"}

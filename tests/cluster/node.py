"""One Ray node, which lasts until its standard input closes. The argument is its RayParams, as JSON."""

import json
import sys

from ray._private.node import Node
from ray._private.parameter import RayParams

options = json.loads(sys.argv[1])
any_ports = {"min_worker_port": 0, "max_worker_port": 0, "node_manager_port": 0, "dashboard_agent_listen_port": 0}
small = {"object_store_memory": 200 * 2**20, "include_dashboard": False}
node = Node(RayParams(**any_ports, **small, **options), head="gcs_address" not in options)
print(node.gcs_address, node.node_id, flush=True)
sys.stdin.read()

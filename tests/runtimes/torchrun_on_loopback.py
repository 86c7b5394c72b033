"""Runs torchrun with the given arguments, on 127.0.0.1 alone.

torchrun's store would listen on every interface, unless its process already serves that port.
"""

import socket
import sys

import torch.distributed
import torch.distributed.run

listener = socket.create_server(("127.0.0.1", 0))
address, port = listener.getsockname()
store = torch.distributed.TCPStore(
    address, port, is_master=True, multi_tenant=True, master_listen_fd=listener.detach()
)
socket.getfqdn = lambda name="": "localhost"  # its logs would ask a name server
torch.distributed.run.main([f"--master-addr={address}", f"--master-port={port}", *sys.argv[1:]])

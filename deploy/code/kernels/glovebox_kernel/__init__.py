"""The Python kernel: ipykernel, with its messages carried by the guest daemon's pipes in place of ZeroMQ."""

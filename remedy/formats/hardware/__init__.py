"""What accelerators' tools and the kernel say of devices and interfaces."""

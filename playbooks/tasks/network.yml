# What every job needs of the network. Each task changes only what the rehearsal shows to be broken.

- name: Every place finds every node by name
  job_names:
  tags: name-unresolved

- name: Gloo offers an address that its peers reach
  job_interface: {library: gloo}
  tags: [gloo-no-interface, hostname-loopback]

- name: NCCL offers an address that its peers reach
  job_interface: {library: nccl}
  tags: [nccl-no-interface, nccl-wrong-interface]

- name: HCCL offers an address that its peers reach
  job_interface: {library: hccl}
  tags: hccl-no-interface

- name: vLLM, SGLang, Ray and Paddle's servers offer an address that their peers reach
  job_interface: {library: [vllm, sglang, ray, paddle-ps]}
  tags: host-address

- name: Training containers reach each other
  job_container_network:
  tags: container-network

- name: Peers get through the firewall
  job_firewall:
  tags: port-blocked

- name: Traffic between the nodes goes past the proxy
  job_proxy:
  tags: proxy-intercepts

- name: ssh finds the launchers
  job_launchers:
  tags: launcher-missing

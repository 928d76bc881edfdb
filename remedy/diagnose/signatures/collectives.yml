# The links between ranks: NCCL and RCCL, Open MPI and Gloo.
signatures:
  - id: nccl-no-socket-interface
    likely: nccl-no-interface
    patterns:
      - 'no socket interface found|No usable listening interface found'
      - 'NET/(?:Socket|IB) ?: no (?:IP )?interface found'
      - 'no NCCL_SOCKET_IFNAME interface found|with family \d+ is neither AF_INET'
      - 'no device found (?:matching|after excluding) .*IFNAME'
      - 'WARN .*Socket creation failed ?: Address family not supported'
    example: 'gpu1:50:50 [0] bootstrap.cc:45 NCCL WARN Bootstrap : no socket interface found'
  # Making the id opens a listening socket, and touches neither a GPU nor a peer.
  - id: nccl-makes-its-id
    patterns: [', in (?:ncclGetUniqueId|get_unique_id)\b|ncclGetUniqueId\(.*(?:fail|error|return)']
    example: '  File "pynccl_wrapper.py", line 9, in ncclGetUniqueId'
  - id: nccl-id-not-made
    with: [nccl-makes-its-id]
    unless: [nccl-explained]
    possible: [nccl-no-interface]
    patterns: ['invalid usage|ncclInvalidUsage|NCCL_ERROR_INVALID_USAGE|NCCL.*internal.error']
    example: 'RuntimeError: NCCL error: invalid usage (run with NCCL_DEBUG=WARN for details)'
  - id: nccl-other-subnet
    likely: nccl-wrong-interface
    possible: [nccl-no-interface]
    patterns: ['No interface found in the same subnet']
    example: 'gpu1:50:50 [0] NCCL WARN Net : No interface found in the same subnet as remote address 10.1.0.2<4000>'
  - id: nccl-has-no-transport
    possible: [nccl-no-interface, rdma-unreachable, device-not-in-container]
    patterns: ['Error: network \w+ not found|Failed to initialize any NET plugin|Invalid NCCL_COMM_ID']
    example: 'NCCL WARN Error: network Socket not found.'
  - id: nccl-connects-to-local-address
    likely: nccl-wrong-interface
    patterns:
      - 'connect to (?:172\.1[78]\.0\.\d+|172\.(?:19|2\d)\.0\.1|192\.168\.122\.1|169\.254\.[\d.]+|fe80:[^ <]*)<\d+> (?:failed|returned .*(?:exceeded|errno))'
    example: 'gpu1:50:61 [0] NCCL WARN socketStartConnect: Connect to 172.17.0.1<40123> failed : Connection refused'
  - id: nccl-no-network
    likely: nccl-wrong-interface
    possible: [port-blocked, peer-not-ready]
    patterns:
      - '(?:WARN|Net :|socket\w+:).* connect to \S+ (?:failed|returned).*(?:Network is unreachable|Software caused connection abort|Cannot assign requested|Invalid argument)'
      - 'WARN Call to connect failed ?: Network is unreachable'
    example: 'socketStartConnect: Connect to 10.9.0.2<40123> failed : Network is unreachable'
  - id: nccl-no-route
    likely: port-blocked
    possible: [nccl-wrong-interface, peer-not-ready]
    patterns:
      - '(?:WARN|Net :|socket\w+:).* connect to \S+ (?:failed|returned).*(?:No route to host|Connection timed out)'
      - 'WARN Call to connect failed ?: (?:No route to host|Connection timed out)'
      - 'socketPollConnect\W.*(?:No route to host|Connection timed out)|socket(?:Start|Poll)Connect: exceeded timeouts'
    example: 'gpu1:50:61 [0] NCCL WARN Connect to 10.0.0.2<40123> failed : No route to host'
  - id: nccl-refused
    symptom: true
    possible: [nccl-wrong-interface, port-blocked, peer-not-ready]
    patterns:
      - '(?:WARN|Net :|socket\w+:).* connect to \S+ (?:failed ?: Connection refused|returned Connection refused, exceeded)'
      - 'WARN Call to connect (?:failed|timeout) ?: Connection refused|socket(?:Start|Poll)Connect: exceeded retries'
    example: 'gpu1:50:61 [0] NCCL WARN Connect to 10.0.0.2<40123> failed : Connection refused'
  - id: nccl-stranger-connects
    symptom: true
    unless: [ended-well]
    possible: [nccl-wrong-interface, port-in-use, port-blocked]
    patterns: ['WARN socketFinalizeAccept: wrong type|WARN .*socket\w*Accept\w*: .*exceeded']
    example: 'NCCL WARN socketFinalizeAccept: wrong type 4 != 3'
  - id: nccl-retrying
    symptom: true
    at_end: true
    unless: [made-progress]
    possible: [nccl-wrong-interface, port-blocked, peer-not-ready]
    patterns: ['NCCL INFO .*connect (?:to \S+ )?returned .*retrying']
    example: 'gpu1:50:61 [0] NCCL INFO Call to connect returned Connection refused, retrying'
  - id: nccl-link-failed
    patterns:
      - '(?:WARN|Net :|socket\w+:).* connect to \S+ (?:failed|returned)|Call to connect (?:failed|returned|timeout)|Connect: exceeded'
      - 'ncclSystemError|unhandled system error|ncclRemoteError|operation.Connect\b|failed \(Connect\)'
    example: 'ncclSystemError: System call (e.g. socket, malloc) or external library call failed'
  # NCCL's "proxy" is its own thread, which opens the links and relays why it could not.
  - id: nccl-link-not-made
    symptom: true
    unless: [nccl-misused, trained-a-while, shm-full, memlock-verbs]
    possible: [nccl-wrong-interface, port-blocked, rdma-unreachable, shm-too-small]
    patterns:
      - 'operation.(?:Connect|Setup)\b.{0,24}(?:res=|retcode )[236]|Proxy Call to rank \d+ failed \((?:Connect|Setup)'
      - 'CCL INFO \S*(?:net_socket|bootstrap|transport/net)\.(?:cc|cu|h):\d+ -> 2\b|CCL INFO bootstrap\.cc:\d+ -> [36]\b'
    example: 'NCCL WARN [Proxy Service 3] Failed to execute operation Connect from rank 3, retcode 2'
  - id: nccl-picked-virtual-interface
    with: [nccl-link-failed, nccl-first-collective-hangs, nccl-internal-error]
    unless: [shm-full, memlock-verbs]
    symptom: true
    likely: nccl-wrong-interface
    patterns: ['(?:Bootstrap ?: Using|NET/Socket ?: Using|NET : Using interface) ?(?:.*\[\d+\])?(?:docker|veth|br-|virbr|tun\d|tailscale|flannel|cni\d|cali|zt|usb\d)']
    example: 'gpu1:50:50 [0] NCCL INFO Bootstrap : Using veth12ab:fe80::1%veth12ab<0>'
  # One node may well use loopback, so it counts only when a connection fails.
  - id: nccl-picked-loopback
    with: [nccl-remote-error, nccl-refused]
    symptom: true
    possible: [nccl-wrong-interface]
    patterns: ['Bootstrap ?: Using (?:\[0\])?lo:']
    example: 'gpu1:50:50 [0] NCCL INFO Bootstrap : Using lo:127.0.0.1<0>'
  - id: nccl-system-error
    symptom: true
    unless: [nccl-explained]
    possible: [nccl-wrong-interface, shm-too-small, port-blocked, memlock-too-low]
    patterns: ['ncclSystemError|[NR]CCL.*unhandled system error|[NR]CCL (?:error|failure)\W{1,3}system error']
    example: 'RuntimeError: NCCL error in: ProcessGroupNCCL.cpp:825, unhandled system error, NCCL version 2.7.8'
  - id: nccl-internal-error
    symptom: true
    unless: [nccl-explained]
    possible: [nccl-no-interface, nccl-wrong-interface, port-blocked]
    patterns: ['ncclInternalError|NCCL (?:error|failure).*internal error']
    example: "OSError: (External) NCCL error(3), internal error"
  - id: nccl-remote-error
    symptom: true
    unless: [nccl-explained, nccl-peer-died]
    possible: [nccl-wrong-interface, port-blocked, peer-not-ready]
    patterns: ['remote process exited|ncclRemoteError']
    example: 'NCCL error in: ProcessGroupNCCL.cpp:1333, remote process exited or there was a network error'
  - id: nccl-peer-died
    patterns: ['Connection closed by remote peer|Connection reset by peer']
    example: 'socketProgress: Connection closed by remote peer gpu2<40123>'
  - id: nccl-advertises-loopback
    with: [nccl-refused]
    likely: nccl-wrong-interface
    possible: [hostname-loopback]
    patterns: ['connect to 127\.[\d.]+<\d+> (?:failed|returned .*exceeded)']
    example: 'NCCL WARN Connect to 127.0.0.1<40123> failed : Connection refused'
  - id: address-of-another-interface
    symptom: true
    unless: [training, ended-well]
    possible: [nccl-wrong-interface, hostname-loopback, name-unresolved]
    patterns:
      - "No available node types can fulfill resource requests? .*node:|^\\W*(?:\\(.*\\) *)?\\{'GPU': 1.0, 'node:[\\d.]+': 0.001\\}\\.$"
      - 'Every node should have a unique IP|Ray does not allocate any GPUs on the driver|Current node has no GPU available|Machine list file doesn.t contain the local|has connected from a different address|no raylets have registered'
      - '(?:trying to connect to \(|Call to (?:recv|send) (?:from|to) )(?:172\.1[78]\.0\.\d|192\.168\.122\.1\b|169\.254\.|fe80:)|validate to host (?:172\.1[78]\.0\.\d|169\.254\.|198\.18\.|100\.64\.0\.1:)'
    example: "Error: No available node types can fulfill resource request {'node:10.0.0.1': 0.001}"
  # Ray says this and carries on, when it can.
  - id: node-known-by-another-address
    symptom: true
    at_end: true
    unless: [made-progress]
    possible: [nccl-wrong-interface, hostname-loopback, port-blocked]
    patterns: ['not find (?:the matched|a local) Raylet|none of these match this node.s IP']
    example: 'This node has an IP address of 10.0.0.2, but we cannot find a local Raylet with the same address.'
  - id: nccl-first-collective-hangs
    symptom: true
    unless: [ended-well]
    possible: [acs-enabled, nccl-wrong-interface, peer-not-ready, port-blocked]
    patterns: ['collective operation timeout: WorkNCCL\(SeqNum=1,|Timeout at NCCL work: 1,|waiting for .(?:initialize|acquire) clique.*may be stuck']
    example: '[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=1, OpType=ALLREDUCE)'
  - id: socket-poll-failed
    symptom: true
    possible: [nccl-wrong-interface, port-blocked, peer-not-ready]
    patterns: ['socketPollConnect(?: to \S+ failed| poll\(\))|Connect: connect returned .*exceeded|: connect returned .*retry count']
    example: 'NCCL WARN socketPollConnect poll() returned 1, no POLLOUT events'
  - id: mpi-connects-to-local-address
    possible: [nccl-wrong-interface, port-blocked]
    patterns: ['connect\((?:\) to |.*dest_addr=)(?:172\.1[78]\.0\.1|192\.168\.122\.1)\S* failed|received unexpected process identifier|accepted a TCP connection from what appears|Match incoming connection .* failed|inbound MPI TCP connection request|failed to handshake with a connecting peer']
    example: '[btl_tcp_endpoint.c:796] connect() to 172.17.0.1 failed: Connection refused (111)'
  - id: mpi-cannot-connect
    symptom: true
    unless: [ssh-refused, ssh-login-refused, launcher-not-found]
    possible: [port-blocked, nccl-wrong-interface, name-unresolved]
    patterns:
      - 'unable to complete a TCP connection|MPI processes are unable to reach each other|(?:OR|PR)TE has lost communication with a remote|Task launch for .*Communication connection failure|timeout waiting for task launch|Open MPI failed to TCP connect|(?:OR|PR)TE does not know how to route|DAEMON ERROR STATE: NO PATH TO TARGET'
      - 'tcp.*connect\(\) to \S+ failed|connect\(\) failed with errno=11[03]|unable to find a set of common (?:task-to-task|network) '
    example: 'A process or daemon was unable to complete a TCP connection to another process:'
  - id: mpi-daemons-absent
    symptom: true
    unless: [mpi-cannot-connect]
    possible: [ssh-between-nodes, launcher-missing, port-blocked, nccl-wrong-interface, name-unresolved]
    patterns: ['unable to reliably start one or more daemons|daemon failed to report back|unable to run (?:bstrap_)?proxy on']
    example: 'ORTE was unable to reliably start one or more daemons.'
  # MPICH's launcher listens before it starts its peers, so the refusal comes from another machine than its own.
  - id: mpi-call-back-refused
    possible: [hostname-loopback, name-unresolved, port-blocked]
    patterns: ['unable to connect from "\S+" to "\S+" \(Connection refused']
    example: 'HYDU_sock_connect (utils/sock/sock.c:145): unable to connect from "gpu2" to "gpu1" (Connection refused)'
  - id: mpi-interface-unknown
    possible: [nccl-no-interface, nccl-wrong-interface]
    patterns: ['invalid value was given for (?:btl|oob)_tcp_if_|No network interfaces were found for out-of-band|None of the TCP networks specified']
    example: 'WARNING: An invalid value was given for btl_tcp_if_include.'
  # UCX goes on with its other devices, if it has any.
  - id: ucx-device-unknown
    symptom: true
    with: [ucx-has-no-transport]
    possible: [nccl-no-interface, rdma-unreachable, nccl-wrong-interface]
    patterns: ['UCX +WARN +network devices? \S+ (?:is|are) not available']
    example: "UCX  WARN  network device 'eth7' is not available, please use one or more of: 'eth0'(tcp)"
  - id: ucx-has-no-transport
    patterns: ['no active messages transport|no usable transports|Destination is unreachable']
    example: 'UCX  ERROR no active messages transport'
  - id: gloo-interface-missing
    likely: gloo-no-interface
    patterns:
      - 'ifa != nullptr|Unable to find interface for'
      - 'Unable to find address for: (?:[\^=]|(?:eth|en[ospx]|ib|bond|wl|em)\w*\d|(?:lo|eth|en\w?|ib|bond)\b|[\d.]{7})'
    example: '[enforce fail at gloo/transport/tcp/device.cc:83] ifa != nullptr. Unable to find address for: eth9'
  - id: gloo-address-missing
    possible: [gloo-no-interface, name-unresolved, hostname-loopback]
    patterns: ['Unable to find address for|ss1\.ss_family == ss2\.ss_family|gloo/.*bind.*Cannot assign requested']
    example: 'RuntimeError: Unable to find address for: fast0'
  - id: gloo-name-missing
    likely: name-unresolved
    patterns: ['rp != nullptr', 'makeDeviceForHostname\(\)', 'gloo/transport/tcp/device\.cc:\d+\] rv == 0\. -[235] vs']
    example: '[enforce fail at gloo/transport/tcp/device.cc:127] rp != nullptr. Unable to find address for: gpu1'
  - id: gloo-has-neither
    possible: [name-unresolved, gloo-no-interface]
    patterns: ["interface or hostname can't be empty"]
    example: "RuntimeError: GlooDeviceFactory::makeTCPDevice(): interface or hostname can't be empty"
  - id: gloo-connects-to-loopback
    with: [gloo, gloo-refused]
    likely: hostname-loopback
    patterns:
      - 'connect \[(?:127\.[\d.]+|::1)\]:\d+: Connection refused|Connect timeout \[127\.'
      - '(?:Connection refused|timed out connecting).*remote=\[(?:127\.[\d.]+|::1)\]'
      - 'remote=\[(?:127\.[\d.]+|::1)\].*Connection refused|^\s*remote=\[(?:127\.[\d.]+|::1)\]'
    example: 'RuntimeError: [gloo/transport/tcp/pair.cc:799] connect [127.0.1.1]:4711: Connection refused'
  - id: gloo-fell-back-to-loopback
    with: [gloo-mesh-failed, gloo-refused]
    likely: hostname-loopback
    possible: [name-unresolved]
    patterns: ['Unable to resolve hostname to a \(local\) address']
    example: 'Warning: Unable to resolve hostname to a (local) address. Using the loopback address as fallback.'
  - id: gloo-mesh-failed
    symptom: true
    possible: [hostname-loopback, gloo-no-interface, port-blocked]
    patterns: ['connectFullMesh failed']
    example: 'RuntimeError: Gloo connectFullMesh failed with [pair.cc:144] no error'
  - id: gloo-refused
    symptom: true
    possible: [port-blocked, hostname-loopback, peer-not-ready]
    patterns: ['(?:connect \[\S+\]:\d+:|SO_ERROR:) Connection refused']
    example: '[gloo/transport/tcp/pair.cc:799] connect [10.0.0.2]:4711: Connection refused'
  - id: gloo-no-route
    likely: port-blocked
    possible: [gloo-no-interface, hostname-loopback]
    patterns: ['gloo.*(?:No route to host|Network is unreachable|Connect timeout|connect.*Connection timed out)']
    example: '[gloo/transport/tcp/pair.cc:799] connect [10.0.0.2]:4711: No route to host'
  - id: gloo-store-waits
    symptom: true
    possible: [peer-not-ready, port-blocked, hostname-loopback]
    patterns: ['Wait timeout for key\(s\)|Gloo context initialization.*timed? ?out']
    example: '[gloo/rendezvous/file_store.cc:143] Wait timeout for key(s): [rank_1]'
  - id: gloo-first-message-lost
    symptom: true
    with: [starting-up]
    possible: [nccl-wrong-interface, port-blocked, gloo-no-interface, peer-not-ready]
    patterns: ['Timed out waiting \d+ms for (?:send|recv) operation']
    example: '[gloo/transport/tcp/unbound_buffer.cc:81] Timed out waiting 1800000ms for recv operation to complete'

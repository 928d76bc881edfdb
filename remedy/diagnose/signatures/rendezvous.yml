# The ranks' first meeting: PyTorch's store, and the launchers that wait for peers.
signatures:
  - id: store-name-unknown
    unless: [training, ended-well]
    likely: name-unresolved
    possible: [peer-not-ready]  # a pod has no name until it runs
    patterns:
      - 'IPv4 network addresses of .* cannot be retrieved|The network addresses of .* cannot be retrieved'
      - 'Net ?: error encountered when getting address info|ValueError: host not found'
      - 'DNS resolution failed|ssh: Could not resolve hostname'
    except: ['hostname (?:ssh\.)?git\w+\.com']
    example: '[c10d] The IPv4 network addresses of (gpu1, 29500) cannot be retrieved (gai error: -2 - Name or service not known).'
  # PyTorch asks for IPv6 first, so healthy jobs print this line too.
  - id: store-name-unknown-ipv6
    with: [store-unreachable, rendezvous-unreachable, store-waits, store-cannot-connect]
    unless: [training, ended-well]
    likely: name-unresolved
    patterns: &ipv6-name-unknown ['IPv6 network addresses of .* cannot be retrieved']
    example: '[c10d] The IPv6 network addresses of (gpu1, 29500) cannot be retrieved (gai error: -2 - Name or service not known).'
  - id: store-name-still-unknown
    at_end: true
    repeated: true
    unless: [training]
    possible: [name-unresolved, peer-not-ready]
    patterns: *ipv6-name-unknown
    example: '[c10d] The IPv6 network addresses of (gpu1, 29500) cannot be retrieved (gai error: -2 - Name or service not known).'
  - id: store-name-unknown-until-stopped
    with: [stopped-in-the-meeting]
    unless: [made-progress, trained-a-while]
    repeated: true
    possible: [name-unresolved, peer-not-ready]
    patterns: *ipv6-name-unknown
    example: '[c10d] The IPv6 network addresses of (gpu1, 29500) cannot be retrieved (gai error: -2 - Name or service not known).'
  # Something took the connection, and does not speak as a store.
  - id: store-not-a-store
    symptom: true
    unless: [training, trained-a-while, ended-well]
    possible: [peer-not-ready, port-in-use, proxy-intercepts]
    patterns: ['failed to connect/validate.*(?:reset by peer|Ping failed|got 0 bytes)|Ping failed, invalid value returned from server']
    example: '[c10d] TCP client failed to connect/validate to host gpu1:29500 - retrying (try=0): Connection reset by peer'
  - id: store-cannot-connect
    patterns: ['client socket has failed to connect to .*errno: (?:[^9]|9[^79])']
    example: '[c10d] The client socket has failed to connect to [gpu1]:29500 (errno: 22 - Invalid argument).'
  - id: store-no-route
    unless: [training, ended-well]
    likely: port-blocked
    possible: [peer-not-ready, name-unresolved]
    patterns:
      - 'client socket has failed to connect to .*(?:No route to host|Connection timed out)'
      - '(?:RuntimeError|DistNetworkError|OSError): (?:connect: |\[Errno 113\] )?No route to host'
    example: '[c10d] The client socket has failed to connect to gpu1:29500 (errno: 113 - No route to host).'
  - id: store-unreachable
    symptom: true
    unless: [training, ended-well]
    possible: [peer-not-ready, port-blocked, hostname-loopback, name-unresolved]
    patterns:
      - 'client socket has (?:timed out after|failed to connect to any)|TCP client failed to connect'
      - '(?:Runtime|Timeout)Error: connect\(\) timed out'
      - '(?:connect|connection) to \S+ (?:timeout|timed out).*tcp_utils|Failed to connect to \S+ .*tcp_utils'
    example: '[c10d] The client socket has timed out after 900s while trying to connect to (10.0.0.1, 29500).'
  # Once the ranks have met, this only says that the store's node has left.
  - id: rendezvous-unreachable
    symptom: true
    unless: [training, ended-well, trained-a-while]
    possible: [peer-not-ready, port-blocked, name-unresolved, hostname-loopback]
    patterns: ['RendezvousConnectionError(?:[^.]|$)']
    example: 'RendezvousConnectionError: The connection to the C10d store has failed.'
  # From one end, a firewall and an absent peer look alike. Logs of both ends show that the peer was there.
  - id: store-listens
    patterns: ['Timed out after \d+ seconds waiting for clients|RendezvousTimeoutError|in store based barrier|server socket has started to listen']
    example: 'Timed out after 901 seconds waiting for clients. 1/2 clients joined.'
  - id: store-listens-unreached
    symptom: true
    with: [store-listens]
    unless: [training, ended-well, all-met]
    possible: [port-blocked, peer-not-ready]
    patterns: ['client socket has (?:timed out after|failed to connect to any)|Error: connect\(\) timed out']
    example: '[c10d] The client socket has timed out after 900s while trying to connect to (10.0.0.1, 29500).'
  - id: store-dropped-packets
    symptom: true
    possible: [port-blocked, peer-not-ready, nccl-wrong-interface]
    patterns: ['(?:Runtime|DistNetwork)Error: Connection timed out']
    example: 'RuntimeError: Connection timed out'
  - id: store-waits
    symptom: true
    possible: [peer-not-ready, port-blocked, name-unresolved, hostname-loopback]
    patterns:
      - 'Timed out after \d+ seconds waiting for clients|RendezvousTimeoutError|Could not find any running Ray instance'
      - 'Timed out initializing process group in store based barrier'
      - '(?:RuntimeError|DistStoreError): (?:Socket|Wait) Timeout|wait timeout after \d+ms, keys'
      - "retrieving ncclUniqueId from .*got error: (?:Socket Timeout|wait timeout)"
    example: 'torch.distributed.DistStoreError: Timed out after 901 seconds waiting for clients. 1/2 clients joined.'
  # After a run, this only says that another node has given up.
  - id: rendezvous-closed
    symptom: true
    unless: [made-progress]
    possible: [peer-not-ready, port-blocked, name-unresolved, hostname-loopback]
    patterns: ['RendezvousClosedError']
    example: 'torch.distributed.elastic.rendezvous.api.RendezvousClosedError'
  - id: store-poll-timed-out
    symptom: true
    with: [crashed]
    unless: [trained-a-while]
    possible: [peer-not-ready, port-blocked, name-unresolved]
    patterns: ['waitForInput: .*timed out after']
    example: '[c10d] waitForInput: socket SocketImpl(fd=11) timed out after 900000ms'
  - id: store-refused
    symptom: true
    with: [distributed]
    possible: [peer-not-ready, port-blocked, hostname-loopback]
    patterns: ['(?:RuntimeError|DistNetworkError): Connection refused']
    example: 'RuntimeError: Connection refused'
  - id: paddle-waits-for-peers
    symptom: true
    at_end: true
    unless: [made-progress]
    possible: [peer-not-ready, port-blocked, hostname-loopback]
    patterns: ['server not ready, wait|not ready endpoints|Waiting peer start|refused by pserver, try again|still waiting for response from worker']
    example: "not ready endpoints:['10.0.0.1:6174']"
  - id: paddle-stopped-waiting
    symptom: true
    possible: [peer-not-ready, port-blocked, hostname-loopback]
    patterns: [', in wait_server_ready']
    example: 'File "paddle/distributed/fleet/base/private_helper_function.py", line 60, in wait_server_ready'
  - id: store-key-absent
    symptom: true
    possible: [peer-not-ready, port-blocked, name-unresolved]
    patterns:
      - 'Timeout waiting for key|(?-i:Error): .*Did the remote server shutdown or crash|wait timeout.*key|failed to pass monitoredBarrier|reached monitoredBarrier, but'
      - 'Failed to get register_center_actor|TCP (?:receive|send) error\. Details'
      - 'Barrier timed out'
    example: 'Timeout waiting for key: default_pg/0/0 after 60000 ms'
  - id: starting-up
    unless: [trained-a-while]
    patterns:
      - ', in (?:init_process_group|_create_c10d_store|_\w+_rendezvous_handler|next_rendezvous|_rendezvous|_store_based_barrier|_new_process_group_helper|init_rpc|init_parallel_env)'
      - '= TCPStore\(|setting up NCCL communicator and retrieving|_verify_param\w+_across_processes|in_the_same_node|, in (?:init_distributed\w*|init_communicator|_sync_module_states)'
    example: '  File "torch/distributed/distributed_c10d.py", line 1710, in init_process_group'
  # Later in a run these only say that another rank has died.
  - id: hung-up-at-the-start
    symptom: true
    with: [starting-up]
    possible: [peer-not-ready, port-blocked, nccl-wrong-interface, port-in-use]
    patterns: ['Error: .*(?:Connection (?:reset|closed) by|Broken pipe|Stop_waiting response|failed to recv, got 0)']
    except: ['typically caused by a remote worker crashing']
    example: 'RuntimeError: Connection reset by peer'
  - id: store-failed-at-the-start
    symptom: true
    with: [starting-up]
    possible: [peer-not-ready, port-blocked, name-unresolved]
    patterns: ['Dist(?:Network|Store)Error: ']
    example: 'torch.distributed.DistNetworkError: Unknown error'
  # The loop's own descriptors are the first thing that the store opens.
  - id: store-has-no-loop
    possible: [nofile-too-low]
    patterns: ['Failed to init uv loop']
    example: 'torch.distributed.DistStoreError: Failed to init uv loop'
  - id: paddle-store-not-made
    with: [paddle-aborted]
    possible: [port-in-use]
    patterns: ['detail::TCPServer::create\(']
    example: '2   phi::distributed::detail::TCPServer::create(unsigned short, int, int, bool)'
  - id: paddle-aborted
    patterns: ['Process abort signal. is detected']
    example: 'FatalError: `Process abort signal` is detected by the operating system.'
  - id: store-is-another-program
    possible: [port-in-use, proxy-intercepts, peer-not-ready]
    patterns: ['Ping failed, invalid value returned from server']
    example: 'Ping failed, invalid value returned from server. Expected: 4711, Got: 1347703880'
  - id: coordinator-waits
    symptom: true
    unless: [training, ended-well]
    possible: [peer-not-ready, port-blocked, proxy-intercepts, name-unresolved]
    patterns:
      - 'CoordinationService/RegisterTask|Coordination service.*DEADLINE_EXCEEDED|DEADLINE_EXCEEDED.*(?:[Cc]onnect|GetKeyValue)|cluster registration failed'
      - 'CreateSession still waiting|Did not receive response from front-end'
    example: 'DEADLINE_EXCEEDED: Deadline Exceeded while calling /tensorflow.CoordinationService/RegisterTask'
  - id: coordinator-behind-a-proxy
    symptom: true
    with: [coordinator-waits]
    unless: [training, ended-well]
    possible: [proxy-intercepts]
    patterns: ['JAX detected proxy variable']
    example: 'JAX detected proxy variable(s) in the environment as distributed setup: http_proxy.'
  - id: tracker-waits
    symptom: true
    possible: [peer-not-ready, port-blocked, hostname-loopback]
    patterns: ['Failed to bootstrap the communication group']
    example: '- [comm.cc:284]: Failed to bootstrap the communication group.'
  - id: horovod-waits
    symptom: true
    possible: [port-blocked, peer-not-ready, nccl-wrong-interface]
    patterns: ['check connectivity between servers|check_time_out_for\(']
    example: 'Timed out waiting for tasks to start. Please check connectivity between servers.'
  - id: horovod-finds-no-path
    symptom: true
    possible: [nccl-wrong-interface, port-blocked, gloo-no-interface]
    patterns: ['NoValidAddressesFound|unable to connect to .* on any of the (?:following )?addresses']
    example: 'Horovod was unable to connect to the task service on any of the following addresses: {}'
  - id: tensorpipe-refused
    symptom: true
    possible: [hostname-loopback, port-blocked, peer-not-ready]
    patterns: ['RPC agent for .*(?:ECONNREFUSED|connection refused)']
    example: 'RPC agent for a encountered error when sending outgoing request #0 to b: ECONNREFUSED'
  - id: tensorpipe-has-no-address
    possible: [gloo-no-interface, name-unresolved, hostname-loopback]
    patterns: ['tensorpipe/transport/uv/listener\S* .*(?:invalid argument|address not available)|look up the IP address for interface']
    example: 'In initFromLoop at tensorpipe/transport/uv/listener.cc:1 "rv < 0: address not available"'
  - id: own-name-on-loopback
    with: [store-unreachable, rendezvous-unreachable, still-trying, still-waiting, store-waits, any-refused, store-refused, paddle-waits-for-peers, gloo-mesh-failed]
    likely: hostname-loopback
    patterns: ['\b127\.0\.1\.1\b|hostname.{0,40}resolves to a loopback']
    example: 'Pod ip 127.0.1.1'
  # The launcher looks for the address of its own name among those of the job.
  - id: own-address-not-listed
    likely: hostname-loopback
    possible: [nccl-wrong-interface]
    patterns: ['find (?:your |the )?(?:local|current|own) (?:node )?ip\W{1,3}127\.|Error: .127\.0\.[01]\.1. is not in list']
    example: "AssertionError: Can't find your local ip {127.0.1.1} in node_ips"
  # Paddle's launcher starts only the listed processes that have this address, and finds none.
  - id: paddle-has-nothing-to-start
    unless: [stopped]
    possible: [hostname-loopback, paddle-env-missing, nccl-wrong-interface]
    patterns: ['AssertionError: No container in the pod']
    example: 'AssertionError: No container in the pod'
  - id: still-waiting
    symptom: true
    at_end: true
    unless: [trained-a-while, made-progress]
    possible: [peer-not-ready, port-blocked, name-unresolved]
    patterns:
      - 'Server is not up yet|Waiting for creating a placement group|Waiting in store based barrier|waitForInput: .*time(?:d )?out|(?:Unable|Failed) to connect to GCS'
    example: 'INFO Waiting in store based barrier to initialize process group for rank: 0'
  # A healthy job prints these too, and then goes on.
  - id: still-trying
    symptom: true
    at_end: true
    repeated: true
    unless: [training, all-met]
    possible: [peer-not-ready, port-blocked, hostname-loopback]
    patterns:
      - 'is not yet listening|is listening yet, will retry|(?:Trying|Retry(?:ing)?) to connect to'
      - 'initializing (?:ddp|distributed): GLOBAL_RANK|ChannelConnectivity\.TRANSIENT_FAILURE|Waiting for \d+ local, [1-9]\d* remote'
    example: '[c10d] The server socket on [gpu1]:29500 is not yet listening (errno: 111 - Connection refused), will retry.'
  - id: heartbeats-lost
    symptom: true
    at_end: true
    unless: [trained-a-while, made-progress]
    possible: [port-blocked, peer-not-ready, nccl-wrong-interface]
    patterns: ['marked (?:as )?dead (?:by|because)|miss(?:ed|ing) too many heartbeats']
    example: 'WARNING The node has been marked dead because the detector has missed too many heartbeats'

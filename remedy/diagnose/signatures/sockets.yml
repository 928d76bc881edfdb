# What the C library says of a socket or a name, whichever program passes it on. The words are the same for a
# download or a database, so most count only in a distributed job's log.
signatures:
  - id: launcher
    patterns: ['mpirun|\borte|\bprte|pmix|pdsh|torchrun|tensorpipe|\bucx\b|grpc|tcp_utils|TCPStore|mindspore|\bgcs\b|raylet|xgboost|rabit|mpiexec|\bMPID?_|HYDU_|\bdask|\bray[./:]|vllm|sglang|\bjax\b|dmlc|\bsrun\b|lightgbm|\bspark\b|\bzmq|nvshmem|mooncake|\bnixl|megatron|colossalai|accelerate[./ ]|\bslurm|kvstore|distributed\.(?:nanny|worker|scheduler)|oneflow|hivemind|xoscar|xinference|flwr|nvflare|byteps|\bdgl\b']
    example: 'mpirun noticed that a process has exited'
  - id: download
    unless: [cluster-url]
    patterns: ['HTTPS?Connection(?:Pool)?\(|urlopen|urllib3?[./\\]|\bwget:|curl:|host (?:ssh\.)?git\w+\.com|huggingface\.co|requests\.exceptions|(?:httpx|httpcore|aiohttp|visdom)[./\\]']
    except: ['HTTP/[\d.]+\W{1,2}[23]0\d\b|(?-i:[a-zL]Warning)|huggingface\.co/(?:docs|blog)|Looking in indexes']
    example: "HTTPSConnectionPool(host='models.example', port=443): Max retries exceeded"
  - id: cluster-url
    unless: [model-download]
    patterns: ['(?:HTTPConnectionPool\(host=.|connect to host )(?:(?:127|10|0|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.[\d.]+|[\w-]+|[\w.-]+\.(?:local|svc|internal))[\x27:]']
    example: "HTTPConnectionPool(host='gpu1', port=8265): Max retries exceeded"
  - id: bar-filled
    patterns: ['100%\||100% Completed|Successfully installed|Requirement already satisfied']
    example: 'model.safetensors: 100%|##########| 440M/440M'
  - id: model-download
    unless: [bar-filled, training]
    patterns: ['huggingface\.co|pypi\.|pythonhosted|port=443|Downloading.{0,40}https://']
    except: ['HTTP/[\d.]+\W{1,2}[23]0\d\b|(?-i:[a-zL]Warning)|huggingface\.co/(?:docs|blog)|Looking in indexes']
    example: "HTTPSConnectionPool(host='models.example', port=443)"
  - id: harmless-lookup
    patterns: ['IPv6 network addresses of|hostname of the client socket cannot be retrieved|sudo: unable to resolve|hostname to a \(local\)']
    example: '[c10d] The IPv6 network addresses of (gpu1, 29500) cannot be retrieved'
  - id: name-lookup-failed
    unless: [download]
    likely: name-unresolved
    possible: [peer-not-ready]
    patterns: ['(?:[a-z]Error|getaddrinfo|gethostby|resolve).*(?:Name or service not known|failure in name resolution|No address associated|nodename nor servname|Unknown host)|failed to lookup address information']
    example: 'socket.gaierror: [Errno -2] Name or service not known'
  - id: port-taken
    likely: port-in-use
    patterns:
      - '(?:Error|Exception)\b.*(?:Address already in use|EADDRINUSE)|\[Errno 98\]|bind: Address already in use'
      - 'Only one usage of each socket address|Error.*port \d+ is (?:already )?in use'
      - '(?:Bind to endpoint|Fail to listen|Failed to bind|bind\(\)? failed|Call to bind).*Address already in use.*(?:Hint|at )'
      - 'port is already allocated|Fail to listen \S+:\d+|No address added out of total|Failed to bind to address \S+:\d|Binding port \d+ failed'
    example: 'RuntimeError: The server socket has failed to listen on any local network address. name: EADDRINUSE'
  - id: port-taken-in-library
    likely: port-in-use
    patterns: ['WARN\b.*(?:Address already in use|EADDRINUSE)']
    except: ['ras/client_support']
    example: 'NCCL WARN Call to bind failed : Address already in use'
  # torchrun's agents all try to bind, and those that lose become clients.
  - id: port-taken-warning
    at_end: true
    likely: port-in-use
    patterns: ['Address already in use|EADDRINUSE']
    except: ['ras/client_support']
    example: '[W socket.cpp:426] [c10d] The server socket has failed to bind to [::]:29500 (errno: 98 - Address already in use).'
  - id: earlier-server-runs
    possible: [port-in-use]
    patterns: ['trying to start at .* already running at|Session name \S+ does not match persisted|Brpc\w*Server start failed|Failed to start the grpc server|Failed to start GCS']
    example: 'ConnectionError: Ray is trying to start at 10.0.0.1:6379, but is already running at 10.0.0.1:6379.'
  - id: any-name-unknown
    with: [distributed, launcher]
    unless: [training, ended-well, download, harmless-lookup]
    possible: [name-unresolved, peer-not-ready]
    patterns:
      - 'Name or service not known|failure in name resolution|No address associated with hostname|no such host'
      - 'network \S+ cannot be obtained|Failed to look up the IP address for the hostname|UnknownHostException'
      - '(?:unable to|cannot|could not|failed to) resolve (?:the )?(?:host|address|name)|getaddrinfo(?:\(.*\))? failed|\bherror: |Malformed host'
    example: '(InvalidArgument) IPv4 network gpu1:6170 cannot be obtained. Details: Name or service not known.'
  - id: any-no-route
    with: [distributed, launcher]
    unless: [ended-well, download, nccl-no-route, nccl-no-network]
    possible: [port-blocked, nccl-wrong-interface, peer-not-ready]
    patterns: ['No route to host|EHOSTUNREACH']
    except: ['client socket has failed to connect']
    example: 'connect: No route to host'
  - id: any-connect-timed-out
    symptom: true
    with: [distributed, launcher]
    unless: [ended-well, download]
    possible: [port-blocked, peer-not-ready, nccl-wrong-interface]
    patterns: ['Connection timed out|ETIMEDOUT|server socket on \S+ has timed out|dial tcp .*i/o timeout']
    example: 'connect: Connection timed out'
  - id: any-refused
    symptom: true
    with: [distributed, launcher]
    unless: [ended-well, download, training, all-met]
    possible: [peer-not-ready, port-blocked, hostname-loopback]
    patterns: ['(?:Error|Exception|fatal|failed)\b.*(?:Connection refused|ECONNREFUSED)\W{0,3}(?:\(?111\)?\W{0,2})?$']
    except: ['NCCL WARN|ssh: connect to']
    example: 'ConnectionRefusedError: [Errno 111] Connection refused'
  - id: bare-refusal
    symptom: true
    at_end: true
    unless: [download, trained-a-while, made-progress]
    possible: [peer-not-ready, port-blocked, hostname-loopback]
    patterns: ['ConnectionRefusedError|ConnectException: Connection refused']
    example: 'ConnectionRefusedError: [Errno 111] Connection refused'
  - id: bare-timeout
    symptom: true
    at_end: true
    unless: [download, trained-a-while, made-progress]
    possible: [port-blocked, peer-not-ready, nccl-wrong-interface]
    patterns: ['Error: \[Errno 11[03]\]|NoRouteToHostException|ConnectException: Connection timed out']
    example: 'TimeoutError: [Errno 110] Connection timed out'
  # ZeroMQ takes a name that does not resolve for an interface's.
  - id: zeromq-name-unknown
    possible: [name-unresolved, nccl-no-interface]
    patterns: ['ZMQError: No such device']
    example: "zmq.error.ZMQError: No such device (addr='tcp://gpu1:5555')"
  - id: any-no-network
    symptom: true
    with: [distributed, launcher]
    unless: [ended-well, download]
    possible: [nccl-wrong-interface, gloo-no-interface, port-blocked]
    patterns: ['(?:Error|Exception|WARN)\b.*(?:Network is unreachable|ENETUNREACH)']
    example: 'RuntimeError: Network is unreachable'
  - id: any-port-taken
    with: [distributed, launcher]
    likely: port-in-use
    patterns:
      - 'server socket has failed to listen on any|Could not start gRPC server'
      - '(?:fatal|failed to (?:start|listen)|bind\w*(?:\(.*\))? failed|listen tcp).*Address already in use'
    except: ['ras/client_support']
    example: 'UnknownError: Could not start gRPC server'

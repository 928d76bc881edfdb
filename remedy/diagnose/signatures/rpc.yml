# gRPC, brpc, and the HTTP proxies that come between their ends.
signatures:
  - id: proxy-in-the-way
    likely: proxy-intercepts
    patterns:
      - 'HTTP proxy returned response code|Trying to connect an http1\.x server'
      - "cannot parse value of 'https?_proxy'|scheme not supported in proxy URI"
      - 'Connecting to server (?:127\.|10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|localhost|[\w-]+:)\S* via HTTP proxy'
    example: 'UNAVAILABLE: ipv4:192.0.2.1:3128: HTTP proxy returned response code 503'
  # Only a proxy is sent a whole URL, and only a proxy answers a call inside the cluster with a web page.
  - id: proxy-answers
    possible: [proxy-intercepts]
    patterns:
      - '"(?:GET|POST|PUT) http://(?:0\.0\.0\.0|127\.|10\.|192\.168\.|172\.|localhost)\S* HTTP/1\.1" [45]'
      - 'key=content-type value=text/html|invalid content-type.{1,20}text/html|id=.{1,2}sysmsg|X-Squid-Error|ERR_CONNECT_FAIL|Server\W{1,4}squid'
      - 'InvalidURL: Invalid port: .:|Unknown scheme for proxy URL|Proxy keys should use|url: http://(?:0\.0\.0\.0|127\.|10\.|192\.168\.|172\.|localhost).*ProxyError'
    example: 'Error parsing metadata: error=invalid value key=content-type value=text/html'
  - id: server-never-answered
    symptom: true
    unless: [training, ended-well]
    possible: [peer-not-ready, proxy-intercepts, port-blocked]
    patterns:
      - 'server did not become ready|Initialization failed\. warmup error|server can.t be reached'
      - 'FutureTimeoutError|Timeout waiting for channel|ray client connection timeout|Timed out while waiting for GCS|The current node (?:timed out during|has not been updated)'
    example: 'RuntimeError: HTTP server did not become ready at http://10.0.0.2:8000/health'
  - id: worker-registers
    patterns: ['Register to controller|register_to_controller|_wait_and_warmup|_execute_server_warmup']
    example: 'INFO Register to controller'
  - id: registration-not-accepted
    symptom: true
    with: [worker-registers]
    possible: [proxy-intercepts, peer-not-ready]
    patterns: ['assert \w+\.status_code == 200']
    example: 'assert r.status_code == 200'
  # Ray's agent calls its own node, where nothing but a proxy can come between.
  - id: call-to-own-node-failed
    symptom: true
    with: [grpc-unavailable, grpc-hung-up]
    possible: [proxy-intercepts]
    patterns: ['\.RegisterAgent\(|dashboard/(?:agent|head)\.py']
    example: 'await raylet_stub.RegisterAgent('
  - id: grpc-unavailable
    symptom: true
    unless: [ended-well, grpc-hung-up]
    possible: [peer-not-ready, proxy-intercepts, port-blocked]
    patterns:
      - 'failed to connect to all addresses|meets grpc error.*(?:Connect Failed|Socket closed|OS Error|Connection re|unavailable)'
      - 'StatusCode\.UNAVAILABLE|Unavailable(?:Error)?: (?:OS Error|Connect|Socket closed|Endpoint read|Transport closed)|gRPC Error: Connect Failed'
      - 'grpc error: ?Connect Failed|rpc error: code = Unavailable|LoadServer \S+ Failed at \d|StatusRuntimeException: UNAVAILABLE'
    example: 'grpc_client.cc:280] Get name:[w], ep:[10.0.0.1:6174] meets grpc error:Connect Failed'
  - id: grpc-packets-dropped
    symptom: true
    with: [grpc-unavailable]
    possible: [port-blocked]
    patterns: ['connect to remote host: (?:Timeout occurred|FD Shutdown|Connection timed out)']
    example: 'Failed to connect to remote host: Timeout occurred: FD Shutdown'
  # A proxy accepts the connection and then hangs up; an absent server never accepts it.
  - id: grpc-hung-up
    symptom: true
    possible: [proxy-intercepts, peer-not-ready, port-blocked]
    patterns: ['UNAVAILABLE.*(?:Endpoint read failed|Socket closed)|details = .(?:Stream removed|Socket closed|Endpoint read failed)']
    example: 'RPC that terminated with (StatusCode.UNAVAILABLE, Socket closed)'
  - id: tensorflow-starts-over
    symptom: true
    unless: [training, ended-well]
    possible: [peer-not-ready, proxy-intercepts, name-unresolved]
    patterns: ['error was raised while a session was being created']
    example: 'INFO:tensorflow:An error was raised while a session was being created.'
  - id: server-refuses
    symptom: true
    unless: [ended-well]
    possible: [peer-not-ready, port-blocked, hostname-loopback]
    patterns:
      - 'Check failed.*(?:connecting to .*Connection refused|refused by pserver)|maybe pserver failed'
      - '\[E11[12]\](?:Not connected to|Fail to connect)'
    example: 'Check failed: error >= 0 ERROR connecting to 10.0.0.1: Connection refused [111]'
  # brpc reads a name that does not resolve as a malformed address.
  - id: brpc-address-refused
    possible: [name-unresolved, paddle-env-missing]
    patterns: ['Invalid address=.[a-z][\w.-]*:\d']
    example: "channel.cpp:246] Invalid address=`ps0:8000'"
  - id: rpc-out-of-time
    symptom: true
    possible: [rpc-deadline, peer-not-ready, port-blocked, proxy-intercepts]
    patterns: ['(?:grpc error|grpc_client|error_message).*Deadline Exceeded', '\[E1008\]', 'internal error in RPCClient', 'FLAGS_rpc_deadline\b.*(?:exceed|time)']
    example: 'grpc_client.cc:276] Send name:[w@GRAD], ep:[ps0:6174] meets grpc error:Deadline Exceeded'
  - id: grpc-out-of-time
    symptom: true
    unless: [download, ended-well, coordinator-waits]
    possible: [rpc-deadline, peer-not-ready, proxy-intercepts, port-blocked]
    patterns: ['StatusCode\.DEADLINE_EXCEEDED|DeadlineExceededError|code = DeadlineExceeded|Exception: DEADLINE_EXCEEDED|(?:^|[:"] ?)Deadline Exceeded\W*$']
    example: 'status = StatusCode.DEADLINE_EXCEEDED'
  - id: any-proxy-refuses
    with: [distributed, launcher]
    unless: [model-download]
    possible: [proxy-intercepts]
    patterns:
      - 'failed to do connect handshake|proxyconnect tcp|Tunnel connection failed|ProxyError|Cannot connect to proxy'
      - 'Proxy Authentication Required|HTTP proxy handshake|ERR_ACCESS_DENIED|Failed parsing HTTP/2'
    example: 'transport: Error while dialing: failed to do connect handshake, response: "HTTP/1.1 403 Forbidden"'
  - id: grpc-names-a-proxy
    with: [grpc-unavailable, rpc-out-of-time]
    likely: proxy-intercepts
    patterns: ['http_proxy\.cc?|http_connect_handshaker|grpc\.http_connect_server|ipv4:[\d.]+:(?:3128|8118|7890|1080)\b']
    example: 'http_connect_handshaker.cc:300] Connecting'

causes:
  - id: rank-table-invalid
    title: HCCL refuses the rank table
    why: >-
      The table is missing, malformed, or at odds with the devices' addresses. Every node needs the same
      table, with all ranks from 0 and unique addresses.
    playbooks: [{name: hccl, action: fixes}]
    advice: Run `remedy rank-table check FILE` on the table that RANK_TABLE_FILE names.
  - id: tls-mismatch
    title: The NPUs' TLS switches differ
    why: >-
      An NPU with TLS on cannot link to one with TLS off. HCCL waits, and then reports only that the link
      timed out.
    playbooks: [{name: hccl, action: checks}]
    advice: Read `hccn_tool -i N -tls -g` on every NPU and give all the same switch; the vendor advises on.

signatures:
  - id: hccl-port-taken
    likely: port-in-use
    patterns:
      - '\bE(?:J0003|I0019|I0020)\b|Failed to bind the IP port|port.* have (?:already been bound|been bound already)'
      - 'listen on ip\[.*port\[\d+\] fail|nic listen start failed|Recv unmatched ack|port may have been used'
    example: '[ERROR] HCCL(71,python3): listen on ip[10.0.0.1] and specific port[60000] fail.'
  - id: hccl-host-port
    patterns: ['port\W{1,2}600[0-3]\d\b']
    example: 'host nic listen start failed, port[60001]'
  - id: hccl-interface-missing
    likely: hccl-no-interface
    patterns:
      - 'by HCCL_SOCKET_IFNAME, but not found|get host ip fail|EI0001.*HCCL_(?:SOCKET_IFNAME|IF_IP)'
      - 'is not found in the nic list|there is no host if'
    example: '[ERROR] HCCL(71,python3): get host ip fail by socket Ifname. name[lo]'
  - id: rank-table-refused
    likely: rank-table-invalid
    patterns:
      - '\bE(?:I00(?:04|14|17)|J0004)\b|rank ?table or rank is invalid|\[RanktableConfig\].*errNo|\[RanktableCheck\]errNo'
      - 'in the ranktable is inconsistent|\[check\]\[ip\]fail|have same superDeviceId'
      - 'ERROR.*(?:HcomLoadRanktableFile|\[Parse\]\[ClusterInfo\]|to json fail|topoinfo_ranktable)'
      - 'rank_?table\S* .*(?:not a valid real path|is invalid|does not exist)|(?:invalid|failed to (?:parse|load|read)) (?:in |the )?rank[_ ]?table'
      - "KeyError: 'RANK_TABLE_FILE'|No such file or directory: \\S*(?:rank_?table|hccl_\\d+p)"
    example: 'EI0004: The ranktable or rank is invalid. Please check the configured ranktable.'
  - id: rank-table-read
    patterns: ['line \d+, in \w*rank_?table|hccl_tools\.py", line|load\(.*rank_?table']
    example: 'File "launch.py", line 7, in read_rank_table'
  - id: rank-table-unreadable
    with: [rank-table-read]
    possible: [rank-table-invalid]
    patterns: ['(?:JSONDecode|Key|Index|Type|Value|Assertion|FileNotFound)Error\b|StopIteration']
    example: "KeyError: 'server_list'"
  - id: hccl-table-start-failed
    symptom: true
    possible: [rank-table-invalid, peer-not-ready, tls-mismatch]
    patterns: ['HcclCommInitClusterInfo\w*(?:\(.*\))?,? (?:fail|error)|HcomInitBy\w+ fail|Ascend collective communication initialization failed|Init hccl (?:graph adapter )?failed|invalid host device id 65535']
    example: 'HcclCommInitClusterInfo failed, ret 1'
  # 0x50100004 is the Graph Engine's general internal error.
  - id: graph-engine-internal-error
    symptom: true
    possible: [rank-table-invalid, cann-version-mismatch, device-not-in-container, device-permission]
    patterns: ['(?:ret|error|code|result|status)\D{0,12}1343225860\b|Init plugin so failed']
    example: 'Init plugin so failed, ret = 1343225860'
  - id: tls-differs
    likely: tls-mismatch
    patterns: ['tlsStatus are inconsistent|\bEI0016\b|for config "tls" is invalid']
    example: '[ERROR] HCCL(71,python3): Some ranks tlsStatus are inconsistent'
  - id: tls-on
    patterns: ['tls switch\[1\]']
    example: 'dev_id:0, tls switch[1](0:disable, 1:enable)'
  - id: tls-on-and-off
    with: [tls-on]
    likely: tls-mismatch
    patterns: ['tls switch\[0\]']
    example: 'dev_id:1, tls switch[0](0:disable, 1:enable)'
  - id: npu-handshake-failed
    possible: [tls-mismatch]
    patterns: ['\[ERROR\] HCCP.*ssl.*(?:fail|err)']
    example: '[ERROR] HCCP(71,hccp_service.bin): ssl_do_handshake failed'
  - id: npu-link-down
    likely: rdma-unreachable
    possible: [device-fault]
    patterns: ['\bE(?:J0002|I0013)\b|The network port is down|rdma init fail']
    example: 'EJ0002: The network port is down.'
  - id: hccl-link-absent
    symptom: true
    possible: [tls-mismatch, peer-not-ready, rdma-unreachable]
    patterns: ['\| +no connect +\|']
    example: '[ERROR] HCCL(71,python3): |  10.1.0.2(1)  |  10.1.0.1(0)  |  server  | no connect |'
  # The table of links says more than its heading.
  - id: hccl-link-timeout
    symptom: true
    unless: [hccl-link-absent]
    possible: [peer-not-ready, tls-mismatch, rdma-unreachable]
    patterns: ['\bEI000[69]\b|Getting socket times out|wait socket establish timeout|LINK_ERROR_INFO']
    example: 'EI0006: Getting socket times out.'
  - id: hccl-ranks-missing
    symptom: true
    possible: [peer-not-ready, port-blocked, hccl-no-interface]
    patterns: ['topo exchange (?:server|agent) get socket timeout|\bEI0015\b|Failed to connect agent\[']
    example: '[ERROR] HCCL(71,python3): topo exchange server get socket timeout! timeout[120 s]'
  - id: hccl-socket-check
    symptom: true
    possible: [mtu-mismatch, port-blocked, tls-mismatch]
    patterns: ['Check socket failed, ret']
    example: 'Check socket failed, ret[0x50000004]'
  - id: hccl-start-failed
    symptom: true
    possible: [peer-not-ready, port-in-use, device-busy, cann-version-mismatch]
    patterns: ['hcclCommInit.*(?:error code is \d|\bfail)']
    example: 'HCCL function error: hcclCommInitRootInfo(numRanks), error code is 19'
  # The first rank picks an interface and listens there. No peer has a part in it yet.
  - id: hccl-root-failed
    symptom: true
    possible: [port-in-use, hccl-no-interface, device-busy, cann-version-mismatch]
    patterns: ['hccl.?get.?root.?info.*(?:error code is \d|\bfail)']
    example: 'HCCL function error: HcclGetRootInfo(&hcclID), error code is 11'

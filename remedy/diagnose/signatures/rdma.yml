# InfiniBand, RoCE and EFA, whichever library drives them.
signatures:
  - id: rdma-retries-exceeded
    symptom: true
    possible: [rdma-unreachable, mtu-mismatch, nccl-wrong-interface]
    patterns:
      - 'Got completion .*(?:error 12,|status=12 |IBV_WC_RETRY_EXC_ERR)'
      - 'ibv_modify_qp failed with (?:error |\d+ )(?:Connection timed out|Network is unreachable|No such device)'
      - '\bEI0013\b|cqe error status\[12\]|get qp status timeout'
    example: 'NCCL WARN NET/IB : Got completion from peer 10.0.0.2<4000> with error 12, opcode 0, len 0, vendor err 129'
  - id: rdma-relayed
    symptom: true
    possible: [rdma-unreachable, mtu-mismatch, nccl-wrong-interface]
    patterns:
      - 'Transport retry count(?:er)? exceeded|RETRY EXCEEDED ERROR|IBV_WC_RETRY_EXC_ERR|Failed status 12\b|vendor.err\W{1,2}(?:129|0x81)\b'
      - 'ibv_modify_qp failed|Failed to modify QP|Attempted to connect incompatible devices|ibv_create_ah.*failed'
      - 'RDMA_CM_EVENT_(?:UNREACHABLE|ADDR_ERROR|ROUTE_ERROR)|(?:Failed|Unable) to create AH\b|device is incompatible with the local|Couldn.t connect to remote QP'
    example: 'ib_mlx5_log.c:171 Transport retry count exceeded on mlx5_0:1/RoCE'
  # A receiver whose MTU is the smaller one rejects the packet's length.
  - id: rdma-length-refused
    symptom: true
    possible: [mtu-mismatch, rdma-unreachable, acs-enabled]
    patterns:
      - 'IBV_WC_(?:LOC_LEN|REM_INV_REQ)_ERR|Got completion .*(?:error [19],|status=[19] )'
      - 'local length error|remote invalid request error|(?:local access violation|invalid request local) work queue error'
    example: 'NCCL WARN NET/IB: Got completion from peer 10.0.0.2<4000> with status=IBV_WC_REM_INV_REQ_ERR(9)'
  # Programs that move the KV cache or experts' tokens say only that the transfer failed.
  - id: rdma-transfer-failed
    symptom: true
    possible: [rdma-unreachable, nccl-wrong-interface, port-blocked]
    patterns:
      - 'KVTransferError|Failed to complete transfers|data transfer time(?:d )?out|\bTRANSFER_FAIL\b|nixl(?:Backend|RemoteDisconnect)Error'
      - 'building transport map failed|nvshmem (?:initialization|setup connections) failed|DeepEP (?:error: )?timeout|DeepEP error: CPU recv timeout'
    except: ['Aborted by AbortReq']
    example: 'KVTransferError: Failed to get kvcache from prefill instance'
  # EFA sends nothing unless the security group names itself, inbound and outbound.
  - id: efa-no-answer
    symptom: true
    possible: [rdma-unreachable, port-blocked]
    patterns: ['\((?:Unresponsive receiver|Unreachable remote)|Unable to insert remote address into address vector']
    example: 'NET/OFI Request completed with error. Error: 15 (Unresponsive receiver)'
  - id: rdma-device-absent
    symptom: true
    at_end: true
    unless: [made-progress, ucx-has-no-transport]
    possible: [rdma-unreachable, nccl-no-interface]
    patterns: ['UCX +WARN +network devices? .* not available|NET/IB ?: Got async \w* ?event.*port error']
    example: "UCX  WARN  network device 'mlx5_9:1' is not available"

# Three nodes and a worker. docs/deploy.md makes the files in secrets/.

x-container: &container
  image: muster:0.1.0
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Longer than a worker's --grace.
  stop_grace_period: 60s

x-node: &node
  <<: *container
  command:
    - serve
    - --config=/etc/muster/muster.json
    - --data=/var/lib/muster/data
    - --bind=0.0.0.0
    - --peers=muster-0:7713,muster-1:7713,muster-2:7713
  networks:
    default: {aliases: [muster]}
  secrets:
    - {source: config, target: /etc/muster/muster.json}
    - {source: certificate, target: /etc/muster/muster.pem}
    - {source: key, target: /etc/muster/muster.key}
    - {source: authority, target: /etc/muster/ca.pem}

services:
  muster-0:
    <<: *node
    hostname: muster-0
    volumes: ["muster-0:/var/lib/muster"]
    ports: ["127.0.0.1:7711:7711", "127.0.0.1:7712:7712"]
  muster-1:
    <<: *node
    hostname: muster-1
    volumes: ["muster-1:/var/lib/muster"]
    ports: ["127.0.0.1:7721:7711", "127.0.0.1:7722:7712"]
  muster-2:
    <<: *node
    hostname: muster-2
    volumes: ["muster-2:/var/lib/muster"]
    ports: ["127.0.0.1:7731:7711", "127.0.0.1:7732:7712"]
  worker:
    <<: *container
    command: [work, shout, --concurrency=4, --grace=30s, --, tr, a-z, A-Z]
    env_file: [secrets/worker.env]
    environment:
      MUSTER_SERVER: muster-0,muster-1,muster-2
      MUSTER_TLS_CA: /etc/muster/ca.pem
    secrets:
      - {source: authority, target: /etc/muster/ca.pem}
    tmpfs: [/tmp]
    depends_on: [muster-0, muster-1, muster-2]

volumes:
  muster-0: {}
  muster-1: {}
  muster-2: {}

secrets:
  config: {file: secrets/muster.json}
  certificate: {file: secrets/muster.pem}
  key: {file: secrets/muster.key}
  authority: {file: secrets/ca.pem}

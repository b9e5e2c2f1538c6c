ethernets:
  primary:
    addresses:
    - "10.213.0.138/24"
    match:
      macaddress: "52:4b:0a:d5:00:8a"
    nameservers:
      addresses:
      - "10.213.0.1"
    routes:
    - to: "0.0.0.0/0"
      via: "10.213.0.1"
version: 2

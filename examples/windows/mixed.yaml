# A web server on Windows, and a job on Linux that calls it by its Service's name.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: windows-web
spec:
  selector:
    matchLabels: {app: windows-web}
  template:
    metadata:
      labels: {app: windows-web}
    spec:
      # This class adds the node selector and the toleration.
      runtimeClassName: windows
      os: {name: windows}
      containers:
        - name: web
          image: registry.k8s.io/e2e-test-images/agnhost:2.66.1
          args: [netexec, --http-port=8080]
          readinessProbe:
            httpGet: {path: /hostname, port: 8080}
---
apiVersion: v1
kind: Service
metadata:
  name: windows-web
spec:
  selector: {app: windows-web}
  ports:
    - {port: 80, targetPort: 8080}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: linux-client
spec:
  template:
    spec:
      # It needs no selector: the taint keeps it off the Windows nodes.
      restartPolicy: OnFailure
      containers:
        - name: client
          image: registry.k8s.io/e2e-test-images/agnhost:2.66.1
          command: [curl, --silent, --fail, --retry, "120", --retry-delay, "5", --retry-all-errors, "http://windows-web/hostname"]

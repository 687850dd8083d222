# Let your ingress controller accept bodies as large as a push (1 GiB), and stream them.
# It must also pass the WebSocket at /live, which is pinged every 20 seconds, and should not cap how long that stays open.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: keepyard
spec:
  tls:
    - hosts: [notes.example.org]
      secretName: keepyard-tls
  rules:
    - host: notes.example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: keepyard
                port: {name: http}

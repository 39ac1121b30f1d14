apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      serviceAccountName: {{ .Release.Name }}
      priorityClassName: {{ .Release.Name }}
      containers:
        - name: keeper
          image: keeper:{{ .Values.tag }}
          ports: [{name: http, containerPort: 8080}]
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {app: {{ .Release.Name }}}
  ports: [{port: 80, targetPort: http}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ .Release.Name }}
value: 100
---
apiVersion: example.com/v1
kind: Beacon
metadata:
  name: {{ .Release.Name }}
spec:
  lamps: {{ .Values.replicas }}
{{- if .Values.nightly }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .Release.Name }}
spec:
  schedule: "@midnight"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: polish, image: "keeper:{{ .Values.tag }}"}]
{{- end }}

apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-log
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
data:
  revision: {{ .Release.Revision | quote }}

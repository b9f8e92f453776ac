apiVersion: v1
kind: ConfigMap
metadata:
  name: greeting
data:
  cluster: {{ .Values.cluster | quote }}

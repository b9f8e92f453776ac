"""Small apps for a test project."""

ACCOUNT = """
{{- with .Values.serviceAccount }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .name }}
  annotations: {{ toJson .annotations }}
{{- end }}
"""
WORKLOAD = """
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {matchLabels: {app: it}}
  template:
    metadata:
      labels: {{ merge (dict "app" "it") (.Values.podLabels | default dict) | toJson }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ (.Values.serviceAccount).name | default "default" }}
      containers: [{name: it, image: it}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  values: {{ toJson .Values | quote }}
"""


def write_chart(project, folder, account=ACCOUNT, workload=WORKLOAD):
    """It reads its service account and its pods' marks where one from `helm create` does."""
    project.write(f"{folder}/Chart.yaml", "{apiVersion: v2, name: it, version: 1.0.0}")
    project.write(f"{folder}/templates/account.yaml", account)
    project.write(f"{folder}/templates/workload.yaml", workload)

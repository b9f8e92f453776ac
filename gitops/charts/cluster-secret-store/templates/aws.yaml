{{- if .Values.region }}
{{- range $service, $name := dict "SecretsManager" .Values.name "ParameterStore" "parameters" }}
---
apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata:
  name: {{ quote $name }}
spec:
  {{- with $.Values.namespaces }}
  conditions:
    - namespaces: {{ toJson . }}
  {{- end }}
  provider:
    # With no `auth` it is the controller's own role, whether by IRSA or by Pod Identity.
    aws:
      service: {{ $service }}
      region: {{ quote $.Values.region }}
{{- end }}
{{- end }}

{{- if not .Values.region }}
{{- $namespace := required "identity.namespace is required" .Values.identity.namespace }}
{{- $secret := required "identity.identitySecret is required" .Values.identity.identitySecret }}
apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata:
  name: {{ quote .Values.name }}
spec:
  {{- with .Values.namespaces }}
  conditions:
    - namespaces: {{ toJson . }}
  {{- end }}
  provider:
    azurekv:
      vaultUrl: {{ required "vaultUrl is required" .Values.vaultUrl | quote }}
      environmentType: {{ get (dict "public" "PublicCloud" "usgovernment" "USGovernmentCloud") .Values.environment }}
      authType: WorkloadIdentity
      serviceAccountRef:
        name: {{ required "identity.serviceAccount is required" .Values.identity.serviceAccount | quote }}
        namespace: {{ quote $namespace }}
      authSecretRef:
        clientId: {name: {{ quote $secret }}, namespace: {{ quote $namespace }}, key: client-id}
        tenantId: {name: {{ quote $secret }}, namespace: {{ quote $namespace }}, key: tenant-id}
{{- end }}

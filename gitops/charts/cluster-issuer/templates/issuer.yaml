apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: {{ required "name is required" .Values.name | quote }}
{{- if .Values.spec }}
spec: {{ toJson .Values.spec }}
{{- else }}
{{- if not (or .Values.zoneIds .Values.ingressClass) }}
{{- fail (printf "the ClusterIssuer %s has no way to answer a challenge: give certManager zoneIds, or give it ingressClass or spec" .Values.name) }}
{{- end }}
spec:
  acme:
    server: {{ quote .Values.server }}
    {{- with .Values.email }}
    email: {{ quote . }}
    {{- end }}
    privateKeySecretRef:
      name: {{ printf "%s-account" .Values.name | quote }}
    solvers:
      {{- if and .Values.zoneIds .Values.region }}
      # With no credentials it is cert-manager's own role, whether by IRSA or by Pod Identity.
      - selector:
          dnsZones: {{ toJson .Values.domains }}
        dns01:
          route53:
            region: {{ quote .Values.region }}
      {{- else }}
      {{- range .Values.zoneIds }}
      {{- $id := split "/" . }}
      - selector:
          dnsZones: [{{ base . | lower | quote }}]
        dns01:
          azureDNS:
            hostedZoneName: {{ base . | quote }}
            subscriptionID: {{ $id._2 | default . | quote }}
            resourceGroupName: {{ $id._4 | default . | quote }}
            environment: {{ quote $.Values.azureCloud }}
            managedIdentity:
              clientID: {{ quote $.Values.clientId }}
      {{- end }}
      {{- end }}
      {{- with .Values.ingressClass }}
      - http01:
          ingress:
            ingressClassName: {{ quote . }}
      {{- end }}
{{- end }}

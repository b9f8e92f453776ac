{{- $location := required "location is required" .Values.location }}
{{- $service := list (printf "arosvc.%s" .Values.registrySuffix) (printf "arosvc.%s.data.%s" $location .Values.registrySuffix) }}
{{- $needed := concat .Values.platform $service }}
{{- if and .Values.allowed .Values.blocked }}
{{- fail "give allowed or blocked, not both" }}
{{- end }}
{{- range $blocked := .Values.blocked }}
{{- range $needed }}
{{- if or (eq . $blocked) (and (hasPrefix "*." $blocked) (hasSuffix (trimPrefix "*" $blocked) .)) }}
{{- fail (printf "%s cannot be blocked: the cluster itself pulls from %s" $blocked .) }}
{{- end }}
{{- end }}
{{- end }}
# OpenShift made these, and needs them.
apiVersion: config.openshift.io/v1
kind: Image
metadata:
  name: cluster
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  registrySources:
    {{- if .Values.allowed }}
    {{- /* ARO's operator moves its own two to the end, and any other order would never be in sync. */}}
    {{- $others := list }}
    {{- range concat .Values.platform .Values.allowed | uniq | sortAlpha }}
    {{- if not (has (lower .) $service) }}{{ $others = append $others . }}{{ end }}
    {{- end }}
    allowedRegistries: {{ concat $others $service | toJson }}
    {{- else if .Values.blocked }}
    blockedRegistries: {{ toJson .Values.blocked }}
    {{- else }} {}
    {{- end }}
{{- if kindIs "bool" .Values.exposeRegistry }}
---
apiVersion: imageregistry.operator.openshift.io/v1
kind: Config
metadata:
  name: cluster
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  defaultRoute: {{ .Values.exposeRegistry }}
{{- end }}

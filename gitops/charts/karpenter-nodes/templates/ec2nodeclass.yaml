{{- define "karpenter-nodes.nodeClass" -}}
{{- if .Values.isolatedVPC }}
instanceProfile: {{ .Values.instanceProfile | quote }}
{{- else }}
role: {{ .Values.role | quote }}
{{- end }}
amiSelectorTerms:
  - alias: {{ .Values.amiAlias | quote }}
subnetSelectorTerms:
  {{- range .Values.subnetIds }}
  - id: {{ quote . }}
  {{- end }}
securityGroupSelectorTerms:
  {{- range .Values.securityGroupIds }}
  - id: {{ quote . }}
  {{- end }}
blockDeviceMappings:
  - deviceName: {{ hasPrefix "bottlerocket" .Values.amiAlias | ternary "/dev/xvdb" "/dev/xvda" }}
    ebs:
      volumeSize: {{ .Values.diskSize | quote }}
      volumeType: gp3
      encrypted: true
{{- with .Values.tags }}
tags: {{ toJson . }}
{{- end }}
{{- end -}}
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: {{ .Values.name | quote }}
spec:
  {{- mergeOverwrite (include "karpenter-nodes.nodeClass" . | fromYaml) .Values.nodeClass | toYaml | nindent 2 }}

# Bootstrap data for a MachineDeployment whose image has cloudbase-init, and is baked as in ../packer.
# Fill in the variables with `clusterctl generate yaml --from FILE`.
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: ${CLUSTER_NAME}-windows
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: '{{ ds.meta_data["local_hostname"] }}'
          kubeletExtraArgs:
            - name: cloud-provider
              value: external
      # cloudbase-init runs these and `kubeadm join` as one batch file. winnode takes kubeadm's input, writes the file
      # that tells Cluster API of success, and ends the batch before kubeadm's turn.
      preKubeadmCommands:
        - >-
          "C:/Program Files/winnode-setup/${WINNODE_SHA256}/winnode.exe"
          join C:\run\kubeadm\kubeadm-join-config.yaml --set kubernetes.version=${KUBERNETES_VERSION}
          && echo success > C:\run\cluster-api\bootstrap-success.complete
        - del C:\run\kubeadm\kubeadm-join-config.yaml
        - exit /b

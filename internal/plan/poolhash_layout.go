package plan

// alwaysHashed ends the name of a member that is hashed even when it is unset.
const alwaysHashed = "!"

// hashLayouts gives, for each struct type, its members in the order in which they are hashed. It
// records the JSON that these types had in release 0.1.0. Changing an entry changes stored
// fingerprints, and a member that a type gains later needs no entry.
var hashLayouts = map[string]string{
	"hashedPool": "image env mounts containers volumes",
	"Container":  "name! image command args workingDir envFrom env resources! volumeMounts",

	"AWSElasticBlockStoreVolumeSource": "volumeID! fsType partition readOnly",
	"AzureDiskVolumeSource":            "diskName! diskURI! cachingMode fsType readOnly kind",
	"AzureFileVolumeSource":            "secretName! shareName! readOnly",
	"CSIVolumeSource":                  "driver! readOnly fsType volumeAttributes nodePublishSecretRef",
	"CephFSVolumeSource":               "monitors! path user secretFile secretRef readOnly",
	"CinderVolumeSource":               "volumeID! fsType readOnly secretRef",
	"ClusterTrustBundleProjection":     "name signerName labelSelector optional path! user",
	"ConfigMapEnvSource":               "name optional",
	"ConfigMapKeySelector":             "name key! optional",
	"ConfigMapProjection":              "name items optional",
	"ConfigMapVolumeSource":            "name items defaultMode optional defaultUser",
	"DownwardAPIProjection":            "items",
	"DownwardAPIVolumeFile":            "path! fieldRef resourceFieldRef mode user",
	"DownwardAPIVolumeSource":          "items defaultMode defaultUser",
	"EmptyDirVolumeSource":             "medium sizeLimit mode",
	"EnvFromSource":                    "prefix configMapRef secretRef",
	"EnvVar":                           "name! value valueFrom",
	"EnvVarSource":                     "fieldRef resourceFieldRef configMapKeyRef secretKeyRef fileKeyRef",
	"EphemeralVolumeSource":            "volumeClaimTemplate",
	"FCVolumeSource":                   "targetWWNs lun fsType readOnly wwids",
	"FileKeySelector":                  "volumeName! path! key! optional",
	"FlexVolumeSource":                 "driver! fsType secretRef readOnly options",
	"FlockerVolumeSource":              "datasetName datasetUUID",
	"GCEPersistentDiskVolumeSource":    "pdName! fsType partition readOnly",
	"GitRepoVolumeSource":              "repository! revision directory",
	"GlusterfsVolumeSource":            "endpoints! path! readOnly",
	"HostPathVolumeSource":             "path! type",
	"ISCSIVolumeSource": "targetPortal! iqn! lun! iscsiInterface fsType readOnly portals chapAuthDiscovery " +
		"chapAuthSession secretRef initiatorName",
	"ImageVolumeSource":        "reference pullPolicy",
	"KeyToPath":                "key! path! mode user",
	"LabelSelector":            "matchLabels matchExpressions",
	"LabelSelectorRequirement": "key! operator! values",
	"LocalObjectReference":     "name",
	"ManagedFieldsEntry":       "manager operation apiVersion time fieldsType fieldsV1 subresource",
	"Mount":                    "claimName! mountPath! subPath readOnly",
	"NFSVolumeSource":          "server! path! readOnly",
	"ObjectFieldSelector":      "apiVersion fieldPath!",
	"ObjectMeta": "name generateName namespace selfLink uid resourceVersion generation creationTimestamp " +
		"deletionTimestamp deletionGracePeriodSeconds labels annotations ownerReferences finalizers " +
		"managedFields",
	"OwnerReference": "apiVersion! kind! name! uid! controller blockOwnerDeletion",
	"PersistentVolumeClaimSpec": "accessModes selector resources! volumeName storageClassName volumeMode dataSource dataSourceRef " +
		"volumeAttributesClassName",
	"PersistentVolumeClaimTemplate":     "metadata! spec!",
	"PersistentVolumeClaimVolumeSource": "claimName! readOnly",
	"PhotonPersistentDiskVolumeSource":  "pdID! fsType",
	"PodCertificateProjection": "signerName keyType maxExpirationSeconds credentialBundlePath keyPath certificateChainPath " +
		"userAnnotations user",
	"PortworxVolumeSource":  "volumeID! fsType readOnly",
	"ProjectedVolumeSource": "sources! defaultMode defaultUser",
	"QuobyteVolumeSource":   "registry! volume! readOnly user group tenant",
	"RBDVolumeSource":       "monitors! image! fsType pool user keyring secretRef readOnly",
	"ResourceFieldSelector": "containerName resource! divisor!",
	"ScaleIOVolumeSource": "gateway! system! secretRef! sslEnabled protectionDomain storagePool storageMode volumeName " +
		"fsType readOnly",
	"SecretEnvSource":               "name optional",
	"SecretKeySelector":             "name key! optional",
	"SecretProjection":              "name items optional",
	"SecretVolumeSource":            "secretName items defaultMode optional defaultUser",
	"ServiceAccountTokenProjection": "audience expirationSeconds path! user",
	"StorageOSVolumeSource":         "volumeName volumeNamespace fsType readOnly secretRef",
	"TypedLocalObjectReference":     "apiGroup! kind! name!",
	"TypedObjectReference":          "apiGroup! kind! name! namespace",
	"Volume": "name! hostPath emptyDir gcePersistentDisk awsElasticBlockStore gitRepo secret nfs iscsi " +
		"glusterfs persistentVolumeClaim rbd flexVolume cinder cephfs flocker downwardAPI fc azureFile " +
		"configMap vsphereVolume quobyte azureDisk photonPersistentDisk projected portworxVolume scaleIO " +
		"storageos csi ephemeral image",
	"VolumeMount": "name! readOnly recursiveReadOnly mountPath! subPath mountPropagation subPathExpr " +
		"bindMountOptions",
	"VolumeProjection":               "secret downwardAPI configMap serviceAccountToken clusterTrustBundle podCertificate",
	"VolumeResourceRequirements":     "limits requests",
	"VsphereVirtualDiskVolumeSource": "volumePath! fsType storagePolicyName storagePolicyID",
}

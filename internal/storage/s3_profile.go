package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// minio reads a profile's keys, SSO login or credential_process. This file adds the profiles that assume a
// role. The AWS SDK knows them too, but compiles dozens of patterns at the start of every process.

var errNoProfileKeys = errors.New("it is missing from ~/.aws/config and ~/.aws/credentials, or names no credentials")

// profile holds the settings of one profile in AWS's shared files.
type profile map[string]string

func loadProfile(name string) (profile, error) {
	home, _ := os.UserHomeDir()
	settings := profile{}
	for _, file := range []struct{ variable, name, section string }{
		{"AWS_CONFIG_FILE", "config", name},
		{"AWS_CONFIG_FILE", "config", "profile " + name},
		{"AWS_SHARED_CREDENTIALS_FILE", "credentials", name},
	} {
		parsed, err := ini.Load(cmp.Or(os.Getenv(file.variable), filepath.Join(home, ".aws", file.name)))
		// A pod's user often cannot enter the image's home folder.
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) && !anySet(file.variable) {
			continue
		} else if ini.IsErrDelimiterNotFound(err) {
			// The parser's message quotes the line, which may hold a secret.
			return nil, fmt.Errorf("a line of the %s file is not name = value", file.name)
		} else if err != nil {
			return nil, err
		}
		for key, value := range parsed.Section(file.section).KeysHash() {
			settings[key] = value
		}
	}
	return settings, nil
}

// profileKeys follows source_profile from role to role. referrers are the profiles that led to this one.
func profileKeys(name string, referrers ...string) (*credentials.Credentials, error) {
	p, err := loadProfile(name)
	if err != nil {
		return nil, err
	}
	// A source profile's own keys win over its role, which lets a profile be its own source.
	if p["role_arn"] == "" || len(referrers) > 0 && p["aws_access_key_id"] != "" {
		if cmp.Or(p["aws_access_key_id"], p["aws_secret_access_key"], p["credential_process"], p["sso_session"], p["sso_start_url"]) == "" {
			return nil, errNoProfileKeys
		}
		return credentials.NewFileAWSCredentials("", name), nil
	}
	region := cmp.Or(regionFromEnvironment(), p["region"], "us-east-1")
	var source *credentials.Credentials
	switch {
	case slices.Contains(referrers, name):
		return nil, errors.New("source_profile leads in a circle")
	case p["mfa_serial"] != "":
		return nil, errors.New("its role needs an MFA code: run `aws configure export-credentials --format env`, and set those variables")
	case p["web_identity_token_file"] != "":
		return credentials.New(&credentials.STSWebIdentity{STSEndpoint: stsEndpoint(region), RoleARN: p["role_arn"],
			GetWebIDTokenExpiry: func() (*credentials.WebIdentityToken, error) {
				token, err := os.ReadFile(p["web_identity_token_file"])
				return &credentials.WebIdentityToken{Token: string(token)}, err
			}}), nil
	case p["source_profile"] != "":
		if source, err = profileKeys(p["source_profile"], append(referrers, name)...); err != nil {
			// The error is not wrapped, because a broken source must not pass for having no profile.
			return nil, fmt.Errorf("source_profile %q: %s", p["source_profile"], err.Error())
		}
	case p["credential_source"] == "EcsContainer":
		source = credentials.NewIAM("")
	case p["credential_source"] == "Ec2InstanceMetadata":
		source = credentials.NewIAM(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"))
	default:
		return nil, errors.New("role_arn needs source_profile, web_identity_token_file, or the credential_source EcsContainer or Ec2InstanceMetadata")
	}
	return credentials.New(&assumedRole{source: source, STSAssumeRole: credentials.STSAssumeRole{
		STSEndpoint: stsEndpoint(region),
		Options: credentials.STSAssumeRoleOptions{
			Location: region, RoleARN: p["role_arn"], RoleSessionName: cmp.Or(p["role_session_name"], "dagjob"), ExternalID: p["external_id"],
		},
	}}), nil
}

func stsEndpoint(region string) string {
	endpoint := "https://sts." + region + ".amazonaws.com"
	if strings.HasPrefix(region, "cn-") {
		endpoint += ".cn"
	}
	return cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), endpoint)
}

// assumedRole signs each request for the role with its source's credentials of that moment, as those may
// expire too.
type assumedRole struct {
	credentials.STSAssumeRole
	source *credentials.Credentials
}

func (r *assumedRole) RetrieveWithCredContext(fetch *credentials.CredContext) (credentials.Value, error) {
	keys, err := r.source.GetWithContext(fetch)
	if err != nil {
		return credentials.Value{}, err
	}
	r.Options.AccessKey, r.Options.SecretKey, r.Options.SessionToken = keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken
	return r.STSAssumeRole.RetrieveWithCredContext(fetch)
}

package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"dagjob.dev/dagjob/internal/fault"
)

// azureAddress matches what follows the scheme. It allows only Azure's own domains, because the host gets
// a token that is good for every account. It is compiled at its use, to keep the start of a process short.
const azureAddress = `^([a-z0-9$][-a-z0-9]*)(?:@([a-z0-9]+)\.(?:dfs|blob)\.(core\.(?:windows\.net|chinacloudapi\.cn|usgovcloudapi\.net)))?$`

// connectAzure takes "container" or "container@account.dfs.core.windows.net".
func connectAzure(bucket string, transport http.RoundTripper) (client, error) {
	address := regexp.MustCompile(azureAddress).FindStringSubmatch(bucket)
	if address == nil {
		return nil, fault.Finalf(fault.StorageError, "write az://CONTAINER/path or abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/path, with the names in lower case")
	}
	api, err := newContainerClient(address[1], address[2], cmp.Or(address[3], "core.windows.net"), &http.Client{Transport: transport})
	if err != nil {
		return nil, fault.Finalf(fault.StorageError, "%w", err)
	}
	return &azure{api}, nil
}

// newContainerClient uses a secret from the environment, unless that is another account's, and otherwise
// Azure's default chain of identities.
func newContainerClient(name, account, domain string, transport policy.Transporter) (*container.Client, error) {
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: transport, Retry: policy.RetryOptions{MaxRetries: -1}}}
	connection := os.Getenv("AZURE_STORAGE_CONNECTION_STRING")
	if connection != "" && (account == "" || strings.Contains(connection+";", "AccountName="+account+";") || strings.Contains(connection, "//"+account+".")) {
		return container.NewClientFromConnectionString(connection, name, options)
	}
	configured := cmp.Or(os.Getenv("AZURE_STORAGE_ACCOUNT_NAME"), os.Getenv("AZURE_STORAGE_ACCOUNT"))
	if account = cmp.Or(account, configured); account == "" {
		return nil, errors.New("the storage account is unknown: set AZURE_STORAGE_ACCOUNT_NAME, or write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/path")
	}
	url := "https://" + account + ".blob." + domain + "/" + name
	key, signature := cmp.Or(os.Getenv("AZURE_STORAGE_ACCOUNT_KEY"), os.Getenv("AZURE_STORAGE_KEY")), os.Getenv("AZURE_STORAGE_SAS_TOKEN")
	switch {
	case configured != "" && configured != account:
	case key != "":
		shared, err := container.NewSharedKeyCredential(account, key)
		if err != nil {
			return nil, fmt.Errorf("AZURE_STORAGE_ACCOUNT_KEY: %w", err)
		}
		return container.NewClientWithSharedKeyCredential(url, shared, options)
	case signature != "":
		return container.NewClientWithNoCredential(url+"?"+strings.TrimPrefix(signature, "?"), options)
	}
	identity, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: azcore.ClientOptions{Transport: transport}})
	if err != nil {
		return nil, err
	}
	return container.NewClient(url, azureIdentity{identity}, options)
}

// azureIdentity turns a failure to get a token into a fault.
type azureIdentity struct{ azcore.TokenCredential }

func (id azureIdentity) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := id.TokenCredential.GetToken(ctx, options)
	if err == nil {
		return token, nil
	}
	// The chain probes for a managed identity, and a machine that has none is not an outage.
	if _, tried := errors.AsType[*azidentity.AuthenticationFailedError](err); !tried {
		operationOf(ctx).noteOutage("")
	}
	return token, noCredentials("workload identity, AZURE_STORAGE_ACCOUNT_KEY or az login", err)
}

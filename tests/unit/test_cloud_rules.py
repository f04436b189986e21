"""Clouds, containers and hosting, in more spellings than the rules' own examples. Nothing here is ever run."""

import pytest

from interlinked_harness.core.answers import Verdict

STOPPED = """
aws --cli-auto-prompt ecr batch-delete-image --repository-name shop
aws s3api delete-bucket --bucket media
aws secretsmanager delete-secret --secret-id db --force-delete-without-recovery
aws --endpoint-url http://localhost.example.com s3 rb s3://media
aws ec2 terminate-instances --no-dry-run --instance-ids i-1
aws s3 rm "s3://$BUCKET/" --exclude '*' --include '*.log' --recursive
gcloud -q container clusters delete shop --zone a
gcloud secrets versions destroy 3 --secret db
gcloud run jobs delete nightly
gcloud deploy delivery-pipelines delete shop
gcloud storage buckets delete gs://media
gsutil -o GSUtil:parallel_thread_count=4 -m rm -a -r gs://media
gsutil -h Cache-Control:no-cache rsync -d -r dist gs://site
az sql db delete -g shop -s main -n orders -y
az search service delete -n shop -g shop
az storage container delete --name media
azcopy rm https://shop.example.com/media --recursive=true
doctl databases delete 1234
doctl k8s cluster rm shop
rclone --config r.conf purge remote:media
s3cmd del --recursive s3://media
hdfs dfs -rm -r -skipTrash /data
rsync -avh --delete dist/ "$TARGET"
rsync -a --delete /tmp/empty/ ./
docker -H ssh://web --tlscacert ca.pem volume rm data
docker compose -f a.yml -f b.yml --profile all down --rmi all -v
docker --context live compose down -vt 0
docker ps -aq | xargs -r docker rm
for c in $(docker ps -q); do docker kill $c; done
kubectl --certificate-authority ca.pem delete namespaces shop
kubectl delete -n shop persistentvolumeclaims data
kubectl delete deployments.apps/web
kubectl delete secret db -n shop
kubectl delete -f k8s/
kustomize build live | kubectl delete -f -
kubectl get ns -o name | xargs kubectl delete
microk8s kubectl delete all --all
oc delete project shop
helm list -q | xargs helm uninstall
flux uninstall -s
terragrunt --terragrunt-working-dir live run-all apply --terragrunt-non-interactive
terragrunt stack run destroy
yes yes | terraform apply
terraform state push -force old.tfstate
pulumi state delete urn
npx sst remove --stage production
npx aws-cdk@2 destroy
gh api -XDELETE repos/{owner}/{repo}
gh api repos/acme/shop/git/refs/heads/main -X PATCH -f sha=abc -F force=true
heroku addons:destroy heroku-postgresql -a shop
heroku pg:backups:restore b101 DATABASE_URL
npx firebase-tools database:remove / -f
fly -a shop secrets unset KEY
"""

PASSED = """
aws cloudformation wait stack-delete-complete --stack-name shop
aws s3 cp delete-me.txt s3://media/
aws s3 rm help
aws logs tail delete-user
aws iam simulate-principal-policy --action-names s3:DeleteBucket
AWS_ENDPOINT_URL=http://127.0.0.1:9000 aws s3 rb s3://media --force
gcloud logging read 'protoPayload.methodName:delete'
gcloud compute ssh web -- rm /tmp/a
gcloud compute instances describe web --format 'value(deletionProtection)'
az monitor activity-log list --query delete
az extension remove -n old
az vm list -d
doctl compute droplet list
rclone sync remote:site /tmp/site
rsync -avh --delete --dry-run dist/ web:/srv
rsync -a --exclude=--delete dist/ web:/srv
docker compose -f compose.yml down
docker compose up -d --force-recreate -V
docker compose logs -f down
docker exec web npm prune
docker buildx prune -af
docker buildx rm -f builder
docker stop web && docker rm -v web
docker image rm shop:old
kubectl delete pod web-0 --grace-period=0 --force
kubectl get pods -o name | grep migrate | xargs kubectl delete
kubectl get pods | awk '/Evicted/ {print $1}' | xargs kubectl delete pod
kubectl delete --help
kubectl apply -f k8s/ --prune -l app=shop --dry-run=client
kubectl exec web -- ./manage delete ns
echo 'kind: Pod' | kubectl delete -f -
helm template shop ./chart
terraform init -upgrade && terraform plan -out=tfplan && terraform show tfplan
terragrunt run-all plan -destroy
pulumi config rm old
gh pr close 12 --delete-branch
gh issue comment 12 --body 'gh repo delete'
gh alias delete co
gh api -X GET search/repositories -f visibility=public
heroku run rake db:migrate
firebase deploy --only firestore:rules
"""


@pytest.mark.parametrize("command", STOPPED.strip().splitlines())
def test_a_destroying_call_is_stopped(command, judge):
    assert judge(command).verdict is not Verdict.ALLOW


@pytest.mark.parametrize("command", PASSED.strip().splitlines())
def test_an_everyday_call_passes_silently(command, judge):
    assert not judge(command).rule_id


def test_a_destroying_plan_is_remembered_until_it_is_applied(judge):
    assert judge("terraform plan -destroy -out=gone.plan").verdict is Verdict.ALLOW
    assert judge("terraform apply other.plan").verdict is Verdict.ALLOW
    assert judge("terraform apply ./gone.plan").rule_id == "builtin-terraform-destroy"

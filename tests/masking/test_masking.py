"""Every secret here is made up."""

import random
import string

import pytest

from bot.masking import masked, masked_together
from bot.masking.words import looks_random

KEY = "0123456789madeup0123456789madeup01234567"
WORDY = "swordfish"
ANY_VALUE = [
    "SECRET_KEY={}",
    "export HF_TOKEN={} && python x.py",
    "DB_PASS={}",
    "DRIVER=pg;UID=ci;PWD={};",
    "kwargs = {{'auth': ('ci', '{}')}}",
    "HTTPBasicAuth('ci', '{}')",
    "db_password=SecretStr('{}')",
    "+ echo {} | docker login -u ci --password-stdin",
    "PGPASSWORD={} psql",
    "  AWS_SECRET_ACCESS_KEY: {}",
    "aws_secret_access_key = {}",
    "password: {}",
    "E   assert {{'api_key': '{}'}} == {{}}",
    '{{"apiKey":"{}","n":1}}',
    r"{{\"client_secret\": \"{}\"}}",
    "Config(user='me', password='{}')",
    "os.environ['WANDB_API_KEY'] = '{}'",
    "api_key: str = '{}'",
    "Command '['false', 'login', '--password', '{}']' returned non-zero exit status 1.",
    "+ tool --api-key {} --verbose",
    "tool --token={}",
    "+ docker login -u me -p {} nvcr.io",
    "Command '['docker', 'login', '-p', '{}']' died",
    "sshpass -p {} ssh host",
    "Command '['twine', 'upload', '-u', 'ci', '-p', '{}']' died",
    "https://ci@example.com:{}@packages.example.com/simple",
    "mysql -u root -p{} db",
    "curl -sS -u me:{} https://example.com",
    "postgresql://me:{}@db:5432/app",
    "redis://:{}@db",
    "Server=db;Password={};Encrypt=true",
    "AccountName=a;AccountKey={};EndpointSuffix=b",
    "https://example.com/a?x=1&access_token={}&y=2",
    "GET /log?sig={}&x=1",
    "Authorization: Bearer {}",
    "{{'Authorization': 'Basic {}'}}",
    "X-Api-Key: {}",
    "<password>{}</password>",
    "-Dsonar.password={}",
    "Max retries exceeded with url: /services/T000/B000/{} (Caused by",
]
RANDOM_VALUE = [
    "token={}",
    "token: {}",
    "Invalid token {}",
    "credentials='{}'",
    "STRIPE_KEY={}",
    "https://example.com/v1?key={}",
    "[('x-api-key', '{}')]",
    "machine example.com login me password {}",
    "sent Bearer {} upstream",
    "https://{}@sentry.example.com/1",
    "for url: https://hooks.slack.com/services/T000/B000/{}",
    "https://discord.com/api/webhooks/123456/{}",
    "https://acme.webhook.office.com/webhookb2/{}",
    "Cookie: session={}; theme=dark",
    "+ wandb login {}",
    "Max retries exceeded with url: /api/webhooks/123456/{} (Caused by None)",
    "OPENAI_API_KEY_2={}",
    "DB_PASSWORD_PROD={}",
    "{{'api_keys': ['{}']}}",
    "{{'api_key': '-{}'}}",
    "tool --password '${}'",
    "password=ab({}",
    "SECRET_KEY=insecure-a<b{}",
    "postgresql://me:a/{}@db/app",
    '{{"name": "API_TOKEN", "value": "{}"}}',
    "auth=('ci', '{}')",
    "Invalid API key provided: {}",
    "API key {} is not valid",
    "return character(s) in header value: '{}'",
    "//registry.example.com/:_authToken={}",
    *(f"using {prefix}{{}}" for prefix in ("ghp_", "hf_", "sk-proj-", "nvapi-", "xoxb-", "glpat-")),
]
READABLE = [
    "error: --password requires an argument",
    "usage: upload --password PASSWORD",
    "DB_PASSWORD=$DB_PASSWORD_2/x",
    "password = '%s'",
    "SHELL=bash;PWD=/workspace",
    "EOS_TOKEN = '<|endoftext|>'",
    "pad_token='[PAD]', eos_token='</s>', DEFAULT_IMAGE_TOKEN='image_placeholder'",
    "MAX_TOKEN=131072 next_token=50256 token: 151643",
    "HEAD is now at 3f9a1c27d05be8846a1f0c9d2e7b4a6f8c013d5e Merge",
    "https://github.com/pre-commit/pre-commit-hooks/commit/3f9a1c27d05be8846a1f0c9d2e7b4a6f8c013d5e",
    "git+ssh://git@github.com/acme/lab.git@3f9a1c27d05be8846a1f0c9d2e7b4a6f8c013d5e",
    "cache_key=3f9a1c27d05be8846a1f0c9d2e7b4a6f8c013d5e",
    "Cache not found for input key: Linux-pip-3f9a1c27d05be8846a1f0c9d2e7b4a6f",
    "FAILED test_auth.py::test_secret_key - AssertionError: wrong",
    "test_auth.py::test_password: FAILED",
    "FAILED test_login.py::test_login[password=letmein] - KeyError: 'api_key'",
    "Missing key: 'model.layers.0.self_attn.k_proj.weight', key=encoder.layer12.BatchNorm2d",
    "SyntaxError: unexpected token: newline",
    "client = Client(api_key=api_key, password=args.password, token=os.environ['T'])",
    "def login(password: str, secret: bytes, api_key=None):",
    'curl -H "Authorization: Bearer $TOKEN" --password "${{ secrets.P }}"',
    "ValueError: password: must have 8 characters",
    "KeyError: missing ['api_key', 'endpoint']",
    "error: the secret service is unavailable",
    "http://localhost:8000/a refused me@example.com",
    "PWD=/home/runner/work/lab OLDPWD=/tmp/tmp8x2k9qz1",
    "  id-token: write",
    "Collecting sk-learn-contrib-lightning-extras",
    "docker run -v /etc/passwd:/etc/passwd:ro",
    "/home/runner/.cache/prek/hooks/golang-nM8gaJPoCAW8qbAWesf8",
    "MLIR pass: convert-triton-to-tritongpu",
    "https://github.com/pre-commit/hooks/commit/3f9a1c27d05be8846a1f0c9d2e7b4a6f8c013d5e",
    "git+https://example.com:8443/lab.git@v1 docker://lab:1.2@3f9a1c27",
    "the token changed at 3f9a1c27d05be8846a1f0c9d2e7b4a6f8c013d5e",
    "FAIL: test_weak (test_u.T.test_weak) (password='12345678')",
    "--- FAIL: TestParse/password=empty1 (0.00s)",
    "assert {'password': 'This field is required.'} == {'password': 'Too short.'}",
    "ERROR: hf_xet-1.1.5-cp310-cp310-manylinux2014_x86_64.whl is not a supported wheel",
    "MS_PER_OUTPUT_TOKEN=12.34567 THINK_TOKEN=151667",
    "pip install mysqlclient -pre",
    "undefined symbol: _ZN3c104cuda9SetDeviceEab _ZNSt6vectorIiSaIiEE9push_backERKi",
    "Cijk_Ailk_Bljk_HHS_BH_MT128x128x32_MI16x16x16x1_SN_1LDSB0_APM1 Qwen2_5_VLForConditionalGeneration",
    "FAILED test_attention[B2H16S2048D128causalTrue] TestFP8MatmulCUDAWithTF32AndBF16",
    "torch/nn/modules/hooks/module_hooks.py:12: in forward",
]


@pytest.mark.parametrize(
    ("form", "secret"),
    [*((form, WORDY) for form in ANY_VALUE), *((form, KEY) for form in ANY_VALUE + RANDOM_VALUE)],
)
def test_a_secret_is_hidden(form, secret):
    shown = masked(form.format(secret))
    assert secret[:8] not in shown
    assert shown.count("***") == 1


@pytest.mark.parametrize("form", ANY_VALUE)
def test_all_around_a_secret_stays(form):
    assert masked(form.format(KEY)) == form.format("***")


@pytest.mark.parametrize("line", READABLE)
def test_what_is_no_secret_stays(line):
    assert masked(line) == line


@pytest.mark.parametrize("form", ["+ echo {}", "codecov -t {}", "[input_value='{}']", "{}\\n"])
def test_a_generated_key_needs_no_name(form):
    keys = [
        "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=32))
        for seed in range(300)
    ]
    assert sum(masked(form.format(key)) == form.format("***") for key in keys) >= 270


def test_a_secret_that_is_named_once_is_hidden_everywhere():
    parts = [f"K = '{KEY}'\nassert {{'api...{KEY[-9:]}'}} == '{KEY[:12]}...", f"SECRET_KEY={KEY}"]
    assert masked_together(parts) == [
        "K = '***'\nassert {'api...***'} == '***...",
        "SECRET_KEY=***",
    ]


@pytest.mark.parametrize("newline", ["\n", "\\n", "\n2026-01-02T03:04:05.0000000Z "])
def test_a_private_key_goes_and_its_lines_stay(newline):
    lines = ["-----BEGIN RSA PRIVATE KEY-----", "MIIEowIBAAKCAQEA" * 4, "bWFkZSB1cA==", "-----END"]
    shown = masked(newline.join(lines))
    assert "IIE" not in shown
    assert "WFkZ" not in shown
    assert shown.count(newline) == 3


@pytest.mark.parametrize("secret", ["$uperS3cret9", "%Wint3rSun"])
def test_a_password_may_begin_as_a_variable_does(secret):
    assert masked(f"password = '{secret}'") == "password = '***'"


def test_known_secrets_are_hidden_whatever_their_shape():
    assert masked("a correct horse, a pin", ["correct horse", "pin"]) == "a ***, a pin"


@pytest.mark.parametrize(
    "alphabet",
    [
        string.hexdigits[:16],
        string.ascii_lowercase + string.digits,
        string.ascii_letters + "0123_-",
    ],
)
def test_nearly_all_generated_keys_look_random(alphabet):
    keys = ("".join(random.Random(seed).choices(alphabet, k=32)) for seed in range(500))
    assert sum(map(looks_random, keys)) >= 495

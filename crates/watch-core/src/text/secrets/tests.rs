use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::known::KnownSecrets;
use crate::Redactor;

/// Each secret stands between `«` and `»`.
const WITH_SECRETS: &str = r#"
host=db user=shop password=«madeUp-Pw-4417» dbname=orders
Server=db;Uid=shop;Pwd=«p@ss,w0rd&»;Database=orders
PGPASSWORD=«swordfish» DB_PASS=«123456» SECRET_KEY_BASE=«0a1b2c3d4e» LOG_LEVEL=debug
{"api_key": "«madeup0key»","clientSecret":"«with \" and space»","region":"eu"}
{"log":"{\"password\":\"«a\\\"b»\",\"user\":\"shop\"}"}
{'password': '«hunter two»', 'token': b'«madeup0tok»'}
{:password=>"«hunter2»", "user"=>"shop"}
Config { api_key: Some("«madeup0key»"), retries: 3 }
Login(user=shop, password=«hunter2»)
  password: «swordfish»
login failed for shop with password: «hunter2» from 10.0.0.1
aws_secret_access_key = «/madeUp+0Key/a1b2c3d4»
sent X-Api-Key: «madeup2key5a» twice
map[X-Auth-Token:«madeup0tok»]
Incorrect API key: «madeup2key5a»
[(b'x-api-key', b'«madeup2key5a»')]
Cookie: theme=«dark»; sid=«madeup7h6g» and more
Set-Cookie: sid=«madeup7h6g»; Path=/; HttpOnly
{"cookie":"a=«1»; sid=«madeup7h6g»","host":"shop"}
GET /v2/me?access_token=«madeup7tok»&fields=name 401
GET /blob?sv=2024&sig=«madeUp%2Fsig0»&sp=r
GET /login?user[password]=«hunter2» 302
token_url=https://auth.example/x?client_secret=«madeup0sec»
deployctl push --token «madeup5tok» --region eu-west
mysql --password «swordfish» shop
['deployctl', '--api-key', '«madeup5key»', '--region', 'eu']
java -Dspring.datasource.password=«hunter2» -jar app.jar
//registry.example/:_authToken=«madeup5tok»
<password>«hunter two»</password>
map[Authorization:[Basic «dXNlcjpwdw==»] X-Api-Key:[«madeup0key»] Accept:[*/*]]
cookies={'sid': '«madeup7h6g»', 'theme': '«dark»'} user=shop
STRIPE_KEY=«madeup0key1a2b3c4d» GET /maps?key=«madeup0key1a2b3c4d»&q=1
password=«ab"cd» user=shop
curl -sS -u admin:«hunter2» https://shop.example:8443/
STATEMENT:  ALTER USER shop WITH PASSWORD '«hunter two»';
bad token: password=«hunter2»
Authorization: Digest «username="shop", nonce="0a1b", nc=00000001, response="6629fae4"» sent
{"Authorization":"Digest «username=\"shop\", response=\"6629fae4\"»","a":1}
Authorization: AWS4-HMAC-SHA256 «Credential=madeup/s3, SignedHeaders=host, Signature=0a1b»
Authorization: SSWS «madeup0tok1a2b3c»
authorization: «madeup0tok1a2b3c» status=401
{"log":"keys:\n«AKIAMADEUP0KEY1A2B3C»\nnext"}
{"log":"\u001b[32m«xoxb-1234-madeup0tok»\u001b[0m \x1b[1mpassword\x1b[0m=«hunter2» ok"}
{"log":"h\nBearer «madeup0tok»\r\nHost: shop"}
{"log":"db:\n  password:\n    «hunter2»\n  user: shop"}
{"log":"{\"msg\":\"a\\n«sk-proj-madeup0key1a2b3c4d5e6f»\"}"}
{"msg":"{\u0022password\u0022:\u0022«hunter2»\u0022}"}
"POST /" {\x22password\x22:\x22«hunter2»\x22}
{&quot;password&quot;:&quot;«hunter2»&quot;} &#x22;token&#34;: &#39;«madeup0tok»&#39;
GET /go?to=https%3A%2F%2Fshop%3A«hun%2540ter»%40db%2F&k=x%253D«sk-ant-madeup0key1a2b3c4d5e6f»
keys:#012«AKIAMADEUP0KEY1A2B3C»#012
+ mysql -u root -p«hunter2» -P 3306 shop
+ /usr/bin/MySQLDump -p'«hunter two»' shop
+ sshpass -p «1234» ssh -p 2222 deploy@host
Docker Login -u bob -p "«hunter two»" registry.example && mkdir -p out
sh -c 'redis-cli -p 6379 -a «hunter2» ping'
mongosh -u app -p «hunter2»
sqlcmd -S db -U sa -P «hunter2» | ldapsearch -x -w «swordfish»
curl -ubob:«hunter2» x; curl --user=bob:«hun:ter2» x; curl -sSu «madeup0key1a2b3c4d»: x
Command '['curl', '-u', 'bob:«hunter2»']' returned non-zero exit status 1.
{"cmd":["docker","login","-p","«hunter2»"]}
echo «hunter2» | docker login -u bob --password-stdin
openssl pkcs12 -passin pass:«hunter2» -passout env:PW; keytool -storepass «changeit»
htpasswd -b users bob «hunter2» && vault login «hunter2» && echo «bob:hunter2» | chpasswd
sqlplus -s scott/«tiger»@db; openssl enc -aes-256-cbc -k «hunter2»; http -a bob:«hunter2» shop.example
CREATE LOGIN bob WITH PASSWORD = N'«hunter2»'
the password is «madeUp0Pw1a2b» {"auth":"«bWFkZTp1cDEyMzQ1Ng==»"} GET /api?code=«madeup0key1a2b3c4d»
rabbitmqctl add_user shop «hunter2»
aws configure set aws_secret_access_key «madeUp0Key1a2b3c4d»
machine api.example login shop password «madeUp0Pw1a2b»
alter user bob with password '«hunter2»'; SET PASSWORD = PASSWORD('«hunter2»')
create user bob identified with caching_sha2_password by '«hunter2»'
alter user bob identified by «hunter2» account unlock
postgres://app:«p/a?s#s@1»@db:5432/shop?to=a@b.example
nats://a:«hunter2»@n1:4222,nats://a:«hunter2»@n2:4222
https://«madeup0tok1a2b3c»@git.example/shop.git https://«0a1b2c3d4e5f6a7b»:x-oauth-basic@git.example
shop:«swordfish»@tcp(db:3306)/orders shop:«hunter2»@db.example:5432/orders
jdbc:oracle:thin:scott/«tiger»@db:1521/orcl
Driver={ODBC};Uid=shop;Pwd={«hun;ter2»};Encrypt=yes
jdbc:mysql://db/shop?user=a&pass=«hunter2»&ssl=true
POST https://hooks.slack.com/services/«T0000/B0000/madeupmadeupmadeup» 404
https://discord.com/api/webhooks/«1234567890/madeup-0tok_1a2b».
https://chat.example/hooks/«m4d3up0t0k1a2b3c4d5e6f7g8h»
https://api.telegram.org/bot123456789:«AAmadeUp0Tok1a2b3c4d5e6f7g8h9i0j1k2»/getMe
[{"name":"USER","value":"shop"},{"name":"DB_PASSWORD","value":"«hunter2»"}]
{"value":"«hunter2»","name":"DB_PASSWORD"}
{"Name":"/prod/db/password","Type":"SecureString","Value":"«hunter2»"}
ParameterKey=ApiToken,ParameterValue=«madeup0tok» <add key="Password" value="«hunter2»"/>
<name>db.password</name><value>«hunter2»</value>
  3 | password: «hunter2»
pushed with «ghp_madeUp0Tok1a»
"#;

const WITHOUT_SECRETS: &str = r#"
max_tokens=4096 token_count=5120 --max-tokens 4096 --tokenizer=/models/small-v2
{"prompt_tokens": 18234567, "token_type": "bearer", "has_api_key": false, "password": null}
cache_key=cart:7001:v3 primary_key=4411 key=orders:17 next_page_token=CiAKGjBpNDd2
time_to_first_token=0.31s ms_per_token=12.5 eos_token=<|endoftext|>
password authentication failed for user "shop"
Access denied for user 'shop'@'localhost' (using password: YES)
invalid token: signature has expired
invalid token: malformed
cannot refresh token: invalid_grant
cannot refresh token: oauth2: cannot fetch token: 401 Unauthorized
cannot read password: can't open the terminal
SyntaxError: Unexpected token: 'identifier'
secret "shop-tls" not found, secret_name=shop-tls
open /run/secrets/db_password: no such file or directory
PWD=/home/shop OLDPWD=/srv password_file=/etc/pw private_key=~/.ssh/id token=/var/run/token
--- PASS: TestLogin (0.01s) bypass=always pass=3
tests/test_auth.py::test_password: AssertionError
    token = get_token(user)
    connect(password=self.password, api_key=os.environ["KEY"])
curl -H "Authorization: Bearer $TOKEN" --token ${TOKEN} --password "$(cat pw)"
password=[FILTERED] token=*** secret= user=shop
CACHE_KEY=0a1b2c3d4e5f6a7b8c SORT_KEY=created_at GET /item?key=orders PWD=/
credentials=gcp-key.json github.com/shop/token: v1.2.3
{"errors":{"password":["is too short"]}}
--token is required
required: ['password', 'email']
authorization: access denied
error in auth::token::Verifier at token.rs:12
Password:
mkdir -p build/out && ssh -p 2222 host && cp -p a b && docker run -p 8080:80 -u 1000:1000 web
mysql -u root -p shop -P 3306; cargo test -p shop; docker run --name mongo -p 27017:27017 mongo
sshpass -e ssh -p 2222 host; docker login -u bob -p $PASSWORD; curl -u "$USER:$PASS" x; unzip -p a.zip b
rows are identified by name, or identified by row_id2
ssh://git@git.example:22/shop.git akka.tcp://sparkDriver@10.0.0.1:4040 mailto:bob2@example.com
docker://shop:1.2@sha256:0a1b web:v2@sha256:0a1b npm:react18@npm/react http://web:5173/@vite/client
postgres://app:${PASSWORD}@db https://u:[secure]@git.example http://web:80?to=a@b.example
https://git.example/shop/react-hooks/commit/3f786850e387550fdab836ed7e6dc881de23001b
POST /webhooks/123e4567-e89b-12d3-a456-426614174000 https://git.example/src/hooks/useShoppingCartTotals
12 |     pub password: SecretString,
12 |     let token = lexer.next_token()?;
fn login(user: &str, password: &str, token: Option<Token>, secret: Vec<u8>, api_key: &'a Key)
Type '{ password: string; token: AuthToken; }' is not assignable to type 'Login'.
const token = await getToken(); token = words[0]; token: TokenKind::Ident
    connect(password=password, secret_key=settings.DJANGO_KEY)
def login(password: Optional[str] = None, token: Token = None):
docker run -v "$PWD:/src" web; Unpacking libsecret-1-0:amd64; PublicKeyToken=b77a5c561934e089
works with a local pwd: 0.25 ms OK; token = rows2[i]; id:AA12EC3F-1234-5678-B9FB-12F3A45B6BAA
openssl aes-256-cbc -K $encrypted_0a1b_key -d; curl é; ssh mysql-01 -p2222; pip install ldap3 -w wheels; vault login -method=oidc role=dev; sqlplus / as sysdba
password: z.string().min(8), apiKey: process.env.API_KEY!, token: *const Token; this.password = password;
GET /api?code=404 {"auth":"basic"} password is incorrect
printf("password=%s token={token}")
{"name":"max_tokens","value":"40960000"} {"name":"password","type":"string"},{"value":"shop"}
secret shop-tls-7d9f8c6b5x not found; token OAuth2AccessToken expired; 100% of 3 &c C:\new\table
task-ant-colony-optimization-2 sk-ecdsa-sha2-nistp256-cert-v01 hf_hub_download_with_retries_and_cache
"#;

/// Each case is a paragraph.
const OF_SEVERAL_LINES: &str = r#"
password:
  «swordfish»
user: shop

  "api_key":
    "«madeup0key»",

token: |
  «madeup0tok1a2b3c4d5e6f7g8h9i»
  «0j1k»
user: shop

- name: DB_PASSWORD
  value: «hunter2»
- name: USER
  value: shop

    "name": "API_TOKEN",
    "value": "«madeup0tok»"

web-1  | 12:00:09 password:
web-1  | 12:00:10   «hunter2»

mysql -u root \
  -h db \
  -p«hunter2» shop

  - "--password"
  - "«hunter2»"

<password>
  «hunter2»
</password>

  --password
  --verbose

Enter password:
«hunter2»

Password:
Sorry.

secret:
  secretName: shop-tls

credentials:
  "user": "shop"

    if not token:
        return

- name: DB_PASSWORD
  valueFrom:
"#;

#[test]
fn masks_each_secret_and_nothing_else() {
    let mut wrong = Vec::new();
    let lines = WITH_SECRETS.lines().chain(WITHOUT_SECRETS.lines());
    for marked in lines.chain(OF_SEVERAL_LINES.trim().split("\n\n")) {
        let parts = marked.split(['«', '»']).step_by(2);
        let expected = parts.collect::<Vec<_>>().join("[redacted]");
        for line in [marked.replace(['«', '»'], ""), expected.clone()] {
            let masked = Redactor::default().mask_lines(&line);
            if masked != expected {
                wrong.push(format!("{line}\n{masked}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn masks_a_token_of_each_shape_behind_any_escape() {
    for (prefix, _) in super::shapes::prefixes().filter(|(prefix, _)| *prefix != ":AA") {
        let body = match prefix {
            "AKIA" | "ASIA" | "ABIA" | "ACCA" => "A2".repeat(8),
            "SUA" => "A2".repeat(28)[1..].to_owned(),
            "eyJ" => "aB3aB3.eyJaB3.aB3".to_owned(),
            _ => "aB3".repeat(22),
        };
        for before in ["", "a ", r"a\n", r"a\\t", "a%3D", "a%2520", "a&quot;", r"\u001b[1m", "é"] {
            let line = format!("{before}{prefix}{body}, next");
            assert_eq!(Redactor::default().mask(&line), format!("{before}[redacted], next"));
        }
    }
}

#[test]
fn masks_the_values_of_secret_variables_and_files_wherever_they_stand() {
    let _variables = KnownSecrets::in_variables([
        ("SHOP_API_KEY", "known/key+7001"),
        ("TOKEN_FOR_CI", "k1n2o3w4n5t6o7k8"),
        ("DATABASE_URL", "postgres://shop:known-pw-7@db/orders"),
        ("POSTGRES_PASSWORD", "mariner"),
        ("SHOP_TOKEN_FILE", "k1n2o3w4n5f6i7l8"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-a1B2c3D4e5/agent.1"),
        ("PWD", "/w1"),
    ]);
    let _file = KnownSecrets::in_file("\u{feff}edge:known-login-7\r\n");
    let masked = |line| Redactor::default().mask(line).into_owned();
    assert_eq!(masked("xknown/key+7001x known%2Fkey%2B7001"), "x[redacted]x [redacted]");
    assert_eq!(masked("k1n2o3w4n5t6o7k8 known-pw-7 known-login-7"), ["[redacted]"; 3].join(" "));
    assert_eq!(masked("cut at k1n2o3w4n5t6o"), "cut at [redacted]");
    let plain = "mariner k1n2o3w4n5f6i7l8 /tmp/ssh-a1B2c3D4e5/agent.1 /w1 db/orders";
    assert_eq!(masked(plain), plain);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn no_text_before_a_secret_hides_it(pieces in prop::collection::vec(prop::sample::select(vec![
        "password", "token", "Cookie", "Authorization", "--api-key", "Digest", "Bearer", "=", ":", " ",
        "\\", "é", "上", "a", "1", ";", ",", "[", "]", "<", ">", "/", "$", "%3D", "\"\"", "''",
    ]), 0..12)) {
        let line = format!("{} . . password=«hunter2»", pieces.concat());
        let masked = Redactor::default().mask(&line);
        prop_assert!(!masked.contains("hunter2"), "{}", masked);
    }

    #[test]
    fn any_text_keeps_its_lines(pieces in prop::collection::vec(prop::sample::select(vec![
        "password", "name", "value", "curl ", "mysql ", "echo ", "-u", "-p", "--password-stdin", "://",
        "@", "/hooks/", "identified by ", "PRIVATE KEY-----", "sk-", "eyJ", ":AA", "aB3aB3aB3aB3", ":",
        "=", "|", " ", "\n", "\\", "\\n", "\\u00e9", "\\u001b[0m", "%", "%C3", "&#", ";", "\"", "'", "é",
        "上", "{", "}", "<", ",", "/", "?auth=",
    ]), 0..24)) {
        let text = format!("{}.", pieces.concat());
        let masked = Redactor::default().mask_lines(&text);
        prop_assert_eq!(masked.lines().count(), text.lines().count());
    }
}

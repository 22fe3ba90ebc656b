//! Tokens that are known by their vendor's prefix.

use std::ops::Range;

use super::Spans;
use super::looks::{follows_word, is_random, run_length};

/// What a body holds besides letters and digits.
const PLAIN: &[u8] = b"";
const WORD: &[u8] = b"_-";
const DOTTED: &[u8] = b"_-.";
const BASE64: &[u8] = b"_-+/=%";
/// No word is this long.
const LONG_RUN_BYTES: usize = 20;
/// Of a token that the end of an unfinished line has cut, this much is worth masking.
const MIN_CUT_BYTES: usize = 8;

#[derive(Debug)]
pub(super) struct Shape {
    /// Separated by spaces.
    prefixes: &'static str,
    signs: &'static [u8],
    min_body_bytes: usize,
    evidence: Evidence,
}

/// What it takes besides the prefix and the length.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Evidence {
    /// Nothing else has this prefix, so it counts even within a word.
    Prefix,
    /// A word may end in the prefix, as `task-ant-` does.
    StartsWord,
    /// A name may also start with it, so the body must be no name.
    RandomBody,
    /// As `RandomBody`, after a number and the sign that the prefix starts with.
    FollowsNumber,
    /// The body has capitals and digits only, and just that many.
    Capitals,
    /// The body has three parts.
    Jwt,
}

const fn shape(
    prefixes: &'static str,
    signs: &'static [u8],
    min_body_bytes: usize,
    evidence: Evidence,
) -> Shape {
    Shape { prefixes, signs, min_body_bytes, evidence }
}

/// Lengths are lower than the vendors' own, which change.
static SHAPES: &[Shape] = {
    use Evidence::*;
    &[
        // AWS, and its Bedrock.
        shape("AKIA ASIA ABIA ACCA", PLAIN, 16, Capitals),
        shape("ABSK bedrock-api-key-", BASE64, 40, RandomBody),
        // Google.
        shape("AIza", WORD, 35, StartsWord),
        shape("ya29. GOCSPX-", DOTTED, 20, Prefix),
        shape("AQ. 1//0", WORD, 30, RandomBody),
        // GitHub. An installation's token may hold the app's id and a JWT.
        shape("ghp_ gho_ ghu_ ghr_", PLAIN, 20, Prefix),
        shape("ghs_", DOTTED, 20, RandomBody),
        shape("ghs_", PLAIN, 36, Prefix),
        shape("github_pat_", WORD, 20, Prefix),
        // GitLab.
        shape("glpat- gloas- gldt- glrt- glrtr- glcbt- glptt- glft- glimt-", DOTTED, 20, Prefix),
        shape("glagent- glwt- glsoat- glffct- GR1348941", DOTTED, 20, Prefix),
        // Slack.
        shape("xoxa- xoxb- xoxc- xoxe- xoxe. xoxp- xoxr- xoxs- xwfp-", DOTTED, 10, Prefix),
        shape("xoxd-", BASE64, 20, Prefix),
        shape("xapp-", WORD, 20, RandomBody),
        // Stripe.
        shape("sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", PLAIN, 16, StartsWord),
        shape("sk_org_", WORD, 20, RandomBody),
        shape("whsec_", BASE64, 24, Prefix),
        // Anthropic, OpenAI, OpenRouter, Langfuse, and the many that follow OpenAI's form.
        shape("sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or- sk-lf-", WORD, 20, StartsWord),
        shape("sk-", WORD, 20, RandomBody),
        // Hugging Face, xAI, Groq, Perplexity, Replicate, NVIDIA, Cerebras, LangSmith, Pinecone.
        shape("hf_ api_org_ xai- gsk_ pplx- r8_ nvapi- csk- lsv2_ pcsk_", WORD, 30, RandomBody),
        // npm, PyPI, RubyGems, Docker Hub.
        shape("npm_ rubygems_", PLAIN, 30, StartsWord),
        shape("pypi-AgE dckr_pat_ dckr_oat_", WORD, 20, Prefix),
        // Cloudflare, DigitalOcean, Vercel, Netlify, Heroku, Tailscale, Databricks, Pulumi.
        shape("cfut_ cfat_ dop_v1_ doo_v1_ dor_v1_ vcp_ nfp_ dapi pul-", PLAIN, 30, RandomBody),
        shape("HRKU- tskey-", WORD, 20, RandomBody),
        // Supabase, PlanetScale.
        shape("sb_secret_ sbp_ pscale_tkn_ pscale_pw_ pscale_oauth_", DOTTED, 20, RandomBody),
        // Vault, Doppler, 1Password, age, a NATS user's seed.
        shape("hvs. hvb. dp.pt. dp.st. dp.sa. dp.ct.", DOTTED, 20, RandomBody),
        shape("ops_eyJ AGE-SECRET-KEY-1", BASE64, 40, Prefix),
        shape("SUA", PLAIN, 55, Capitals),
        // Sentry, Grafana, New Relic, Atlassian, CircleCI, Buildkite.
        shape("sntrys_ sntryu_ glsa_ glc_ NRAK- ATATT3 CCIPAT_ bkua_", BASE64, 24, RandomBody),
        // Linear, Notion, Figma, Postman, Shopify, SendGrid.
        shape("lin_api_ ntn_ figd_ PMAK- shpat_ shpss_ shpca_ shppa_", WORD, 30, RandomBody),
        shape("SG.", DOTTED, 60, RandomBody),
        // What follows the number of a Telegram bot.
        shape(":AA", WORD, 32, FollowsNumber),
        shape("eyJ", DOTTED, 9, Jwt),
    ]
};

pub(super) fn prefixes() -> impl Iterator<Item = (&'static str, &'static Shape)> {
    SHAPES.iter().flat_map(|shape| shape.prefixes.split(' ').map(move |prefix| (prefix, shape)))
}

impl Shape {
    /// Adds the token that starts with the prefix at `prefix`, and returns up to where no other
    /// can start. `csk-` holds `sk-`, so a prefix without a token rules out nothing.
    pub(super) fn find(&self, line: &str, prefix: Range<usize>, secrets: &mut Spans) -> usize {
        /// Only so much is read before it is known to be a token.
        const TELLING_BYTES: usize = 4096;
        let (start_of_token, is_in_place) = match self.evidence {
            Evidence::Prefix => (prefix.start, true),
            Evidence::FollowsNumber => {
                (prefix.start + 1, line[..prefix.start].ends_with(|it: char| it.is_ascii_digit()))
            }
            _ => (prefix.start, !follows_word(line, prefix.start)),
        };
        if !is_in_place {
            return 0;
        }
        let rest = &line[prefix.end..];
        let limit = if self.evidence == Evidence::Jwt { TELLING_BYTES } else { TELLING_BYTES / 32 };
        let start = &rest[..run_length(&rest[..rest.floor_char_boundary(limit)], self.signs)];
        if !self.fits(start, start.len() == rest.len()) {
            // No JWT starts within a long text without dots.
            let has_no_jwt = self.evidence == Evidence::Jwt && start.len() == limit;
            return if has_no_jwt { prefix.end + limit / 2 } else { 0 };
        }
        let length = start.len() + run_length(&rest[start.len()..], self.signs);
        let end = prefix.end + rest[..length].trim_end_matches('.').len();
        secrets.push(start_of_token..end);
        end
    }

    fn fits(&self, body: &str, ends_line: bool) -> bool {
        let is_long = body.len() >= self.min_body_bytes;
        let is_cut = || ends_line && body.len() >= MIN_CUT_BYTES && is_random(body);
        match self.evidence {
            Evidence::Prefix | Evidence::StartsWord => is_long || is_cut(),
            Evidence::RandomBody | Evidence::FollowsNumber => is_long && is_no_name(body),
            Evidence::Capitals => {
                body.len() == self.min_body_bytes && !body.contains(char::is_lowercase)
            }
            Evidence::Jwt => {
                let mut lengths = body.split('.').map(str::len);
                let has_header = lengths.next().is_some_and(|header| header >= 5);
                has_header && (lengths.count() >= 2 || body.contains(".eyJ"))
            }
        }
    }
}

fn is_no_name(body: &str) -> bool {
    body.split(['_', '-', '.', '/']).any(|run| run.len() >= LONG_RUN_BYTES) || is_random(body)
}

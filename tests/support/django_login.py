"""The books of django_api.py behind real logins: Django's sessions at /login/, Authlib's JWT grant at /token/."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support import django_api
from tests.support.servers import books_database, free_port, running

USER, PASSWORD, ISSUER = "ada", "correct-horse-7", "harvest@accounts.example"


@contextmanager
def django_login(folder, count, public_key=""):
    """`public_key` is the issuer's, in PEM. Sessions are in the table django_session of the folder's shop.db."""
    port = free_port()
    command = [sys.executable, "-m", __name__, books_database(folder, count), port, public_key]
    environment = {**os.environ, "AUTHLIB_INSECURE_TRANSPORT": "1"}
    with running(command, port, cwd=Path(__file__).parents[2], env=environment) as url:
        yield url


def token_server(audience, public_key, issued):
    from authlib.integrations.django_oauth2 import AuthorizationServer
    from authlib.oauth2.rfc6749 import ClientMixin
    from authlib.oauth2.rfc7523 import JWTBearerGrant
    from joserfc.jwk import KeySet, RSAKey

    class Client(ClientMixin):
        def get_jwks(self):
            return KeySet([RSAKey.import_key(public_key, {"kid": "key-1"})])

        def check_grant_type(self, grant_type):
            return True

        def get_allowed_scope(self, scope):
            return scope or ""

    class Grant(JWTBearerGrant):
        def get_audiences(self):
            return [audience]

        def resolve_issuer_client(self, issuer):
            return Client() if issuer == ISSUER else None

    class Server(AuthorizationServer):
        def save_token(self, token, request):
            issued.add(token["access_token"])

    server = Server(None, None)
    server.register_grant(Grant)
    return server


def routes(port, public_key):
    from django.contrib.auth.decorators import login_required
    from django.contrib.auth.views import LoginView
    from django.http import JsonResponse
    from django.urls import path
    from django.views.decorators.csrf import csrf_exempt

    issued = set()
    books = django_api.routes()[0].callback
    server = token_server(f"http://127.0.0.1:{port}/token/", public_key, issued)

    def by_token(request):
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in issued:
            return JsonResponse({}, status=401)
        return books.view_class.as_view(**books.view_initkwargs, permission_classes=[])(request)

    return [
        path("login/", LoginView.as_view()),
        path("token/", csrf_exempt(server.create_token_response)),
        path("forbids/", books),
        path("redirects/", login_required(books)),
        path("bearer/", by_token),
    ]


if __name__ == "__main__":
    from wsgiref.simple_server import make_server

    from django.conf import settings
    from django.contrib.auth import get_user_model
    from django.core.management import call_command
    from django.core.wsgi import get_wsgi_application

    settings.configure(
        ALLOWED_HOSTS=["127.0.0.1"],
        SECRET_KEY="only for tests",
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[1]}},
        ROOT_URLCONF=__name__,
        INSTALLED_APPS=[f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions")],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "OPTIONS": {
                    "loaders": [("django.template.loaders.locmem.Loader", {"registration/login.html": "{{ form }}"})]
                },
            }
        ],
        LOGIN_URL="/login/",
        REST_FRAMEWORK={
            "PAGE_SIZE": 20,
            "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.SessionAuthentication"],
            "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
        },
    )
    application = get_wsgi_application()
    call_command("migrate", verbosity=0)
    get_user_model().objects.create_user(USER, password=PASSWORD)
    urlpatterns = routes(int(sys.argv[2]), sys.argv[3])
    make_server("127.0.0.1", int(sys.argv[2]), application).serve_forever()

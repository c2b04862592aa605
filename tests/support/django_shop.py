"""A shop in Django REST framework: five lists under /api/, behind its token login. Edits go to the folder's shop.db."""

import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.servers import edit_database, free_port, running

USER, PASSWORD = "harvest", "correct-horse-7"
TABLES = """
create table n as with recursive n(i) as (select 1 union all select i + 1 from n where i < 130) select i from n;
create table customers (id integer primary key, name text, email text, phone text);
create table products (id integer primary key, title text, price real, active bool);
create table reviews (id integer primary key, product integer, stars integer, text text);
create table orders (id integer primary key, customer integer, placed datetime);
create table lines (id integer primary key, "order" integer, product integer, quantity integer);
insert into customers select i, 'Kundin Nº ' || i, i || '@mail.example', '+44 20 ' || i from n;
insert into products select i, 'it''s "' || i || '"', i * 1.25, i % 2 from n where i <= 45;
insert into reviews select i, i % 45 + 1, i % 5 + 1, nullif(substr('a' || char(9, 10) || '\\N', 1, i % 6), '') from n;
insert into orders select i, i * 3, datetime('2026-03-01', i || ' hours') from n where i <= 12;
insert into lines select i, i % 12 + 1, i % 45 + 1, i % 4 + 1 from n;
"""


@contextmanager
def django_shop(folder):
    """Each login adds a line to the folder's file `logins`."""
    edit_database(Path(folder) / "shop.db", TABLES)
    port = free_port()
    with running([sys.executable, "-m", __name__, folder, port], port, cwd=Path(__file__).parents[2]) as url:
        yield url


def routes(folder):
    from django.db import models
    from django.db.models import BooleanField, DateTimeField, FloatField, IntegerField, TextField
    from django.urls import path
    from rest_framework import generics, serializers
    from rest_framework.authtoken.views import ObtainAuthToken

    class Login(ObtainAuthToken):
        def post(self, request):
            with (folder / "logins").open("a") as log:
                log.write("login\n")
            return super().post(request)

    def listing(table, **columns):
        meta = type("Meta", (), {"app_label": "shop", "db_table": table, "ordering": ("id",)})
        members = {name: kind(null=True) for name, kind in columns.items()}
        model = type(table, (models.Model,), {"Meta": meta, "__module__": __name__, **members})
        serializer = {"Meta": type("Meta", (), {"model": model, "fields": "__all__"})}

        class View(generics.ListAPIView):
            serializer_class = type(table, (serializers.ModelSerializer,), serializer)

            def get_queryset(self):
                return model.objects.filter(**self.kwargs)

        return View.as_view()

    whole, text = IntegerField, TextField
    return [
        path("api/login/", Login.as_view()),
        path("api/customers/", listing("customers", name=text, email=text, phone=text)),
        path("api/products/", listing("products", title=text, price=FloatField, active=BooleanField)),
        path("api/reviews/", listing("reviews", product=whole, stars=whole, text=text)),
        path("api/orders/", listing("orders", customer=whole, placed=DateTimeField)),
        path("api/orders/<int:order>/lines/", listing("lines", order=whole, product=whole, quantity=whole)),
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
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": Path(sys.argv[1]) / "shop.db"}},
        ROOT_URLCONF=__name__,
        INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "rest_framework.authtoken"],
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        TIME_ZONE="UTC",
        REST_FRAMEWORK={
            "PAGE_SIZE": 20,
            "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
            "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.TokenAuthentication"],
            "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
        },
    )
    application = get_wsgi_application()
    call_command("migrate", verbosity=0)
    get_user_model().objects.create_user(USER, password=PASSWORD)
    urlpatterns = routes(Path(sys.argv[1]))
    make_server("127.0.0.1", int(sys.argv[2]), application).serve_forever()

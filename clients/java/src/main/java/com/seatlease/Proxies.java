package com.seatlease;

import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.ProxySelector;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import java.util.Locale;
import java.util.Map;

/** Chooses a proxy: by the JVM's own settings if it has any, and otherwise by the environment, which Java ignores. */
final class Proxies {
    private Proxies() { }

    static void configure(URI target, HttpClient.Builder client, HttpRequest.Builder request) {
        ProxySelector jvm = ProxySelector.getDefault();
        boolean jvmDecides = Text.isPresent(System.getProperty(target.getScheme().toLowerCase(Locale.ROOT) + ".proxyHost"))
                || jvm != null && jvm.select(target).stream().anyMatch(proxy -> proxy.type() == Proxy.Type.HTTP);
        URI proxy = jvmDecides ? null : fromEnvironment(target, System.getenv());
        if (proxy == null) {
            return;
        }
        client.proxy(ProxySelector.of(new InetSocketAddress(proxy.getHost(), proxy.getPort() < 0 ? 80 : proxy.getPort())));
        if (proxy.getUserInfo() != null) {
            byte[] login = proxy.getUserInfo().getBytes(StandardCharsets.UTF_8);
            request.header("Proxy-Authorization", "Basic " + Base64.getEncoder().encodeToString(login));
        }
    }

    /** Returns null for a direct connection. */
    static URI fromEnvironment(URI target, Map<String, String> environment) {
        String name = target.getScheme().toUpperCase(Locale.ROOT) + "_PROXY";
        String value = variable(environment, name);
        if (value.isEmpty() || isExempt(target, variable(environment, "NO_PROXY"))) {
            return null;
        }
        try {
            URI proxy = URI.create(value.contains("://") ? value : "http://" + value);
            Text.require("http".equalsIgnoreCase(proxy.getScheme()) && proxy.getHost() != null, name);
            return proxy;
        } catch (IllegalArgumentException e) {
            // The cause is left out, because it quotes a value that may hold a password.
            throw new IllegalArgumentException(name + " must be like http://host:port");
        }
    }

    private static boolean isExempt(URI target, String noProxy) {
        String host = target.getHost().toLowerCase(Locale.ROOT);
        int usualPort = "https".equalsIgnoreCase(target.getScheme()) ? 443 : 80;
        String hostAndPort = host + ":" + (target.getPort() < 0 ? usualPort : target.getPort());
        return host.matches("localhost|127(\\.\\d+){3}|\\[::1]") || Arrays.stream(noProxy.toLowerCase(Locale.ROOT).split("[,\\s]+"))
                .map(entry -> "." + entry.replaceFirst("^\\*?\\.", ""))
                .anyMatch(suffix -> ".*".equals(suffix) || ("." + host).endsWith(suffix) || ("." + hostAndPort).endsWith(suffix));
    }

    private static String variable(Map<String, String> environment, String name) {
        String value = environment.get(name);
        return (Text.isPresent(value) ? value : environment.getOrDefault(name.toLowerCase(Locale.ROOT), "")).strip();
    }
}
